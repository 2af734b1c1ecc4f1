#include "core/admin/monitor.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

namespace restante::admin {
namespace {

constexpr Duration longest_probe_pause = 5s;
constexpr Duration probe_patience = 5s;

double number(auto value) { return static_cast<double>(value); }
double seconds(auto time) { return std::chrono::duration<double>(time).count(); }

std::vector<metrics::Gauge> gauges_of(const jobs::LastRuns& last) {
  const auto end_of = [](const jobs::LastRun& run) { return seconds(run.ended.time_since_epoch()); };
  return {{"last_backup_timestamp_seconds", "Of the whole store, without a failure; 0 for never",
           end_of(last.backup)},
          {"last_scrub_timestamp_seconds", "Of the whole store; 0 for never", end_of(last.scrub)},
          {"last_retention_timestamp_seconds", "For all accounts; 0 for never", end_of(last.retention)},
          {"scrub_findings",
           "Of that scrub",
           number(last.scrub.findings - last.scrub.left_wrong),
           {{"outcome", "repaired"}}},
          {"scrub_findings", "", number(last.scrub.left_wrong), {{"outcome", "left_wrong"}}},
          {"retention_failures", "Accounts that the last retention job could not finish",
           number(last.retention.left_wrong)},
          {"accounts_near_quota", "As the last retention job has counted them",
           number(last.retention.near_quota)}};
}

}  // namespace

Monitor::Monitor(mail::Context& context, const Options& options, metrics::Meters& meters,
                 access::SessionList& sessions, std::string hostname, std::string addresses)
    : context_(context),
      options_(options),
      meters_(meters),
      sessions_(sessions),
      registry_(context),
      self_{.id = codec::sortable(context.ports().random.next()),
            .hostname = std::move(hostname),
            .addresses = std::move(addresses),
            .socket = options.socket.value_or(Endpoint()).path,
            .version = options.version,
            .capabilities = options.capabilities,
            .started = context.now()} {}

Result<void> Monitor::watch(const std::function<Result<void>()>& serve) {
  TRY(report(true));
  Result<void> served;
  Result<void> registered;
  TaskGroup serving;
  TaskGroup watching;
  watching.spawn([this] { keep_sampling(); });
  watching.spawn([this] { keep_probing(); });
  if (probe_users_) watching.spawn([this] { keep_probing_users(); });
  watching.spawn([this] { keep_surveying(); });
  watching.spawn([&] {
    registered = keep_registered();
    if (!registered) serving.cancel();
  });
  serving.spawn([&] { served = serve(); });
  serving.join();
  watching.cancel_and_join();
  // A registration that stays only shows as silent, which is not worth a shutdown's wait for a dead store.
  if (probed_) (void)registry_.forget(self_.id);
  return registered ? served : registered;
}

Result<void> Monitor::readiness() const {
  if (options_.is_draining()) return fail(Errc::unavailable, "draining");
  TRY(store_health());
  return users_probed_ ? users_probed_ : fail(Errc::unavailable, "a source of users does not answer");
}

Result<void> Monitor::store_health() const {
  if (asked_ != never && deadline_in(0s) - asked_ > probe_patience)
    return fail(Errc::timed_out, "the store does not answer");
  return probed_ ? probed_ : fail(Errc::unavailable, "the store reports an error");
}

std::string Monitor::prometheus_text() {
  std::vector<metrics::Gauge> gauges{
      {"build_info", "Always 1", 1, {{"version", self_.version}}},
      {"start_time_seconds", "Since the epoch", seconds(self_.started.time_since_epoch())},
      {"ready", "What /readyz says", number(readiness().has_value())},
      {"imap_sessions", "That are logged in", number(sessions_.size())}};
  if (probe_users_)
    gauges.push_back({"user_sources_up", "Whether the passwd-file and the databases of users answer",
                      number(users_probed_.has_value())});
  const auto of_each_queue = [&](std::string_view name, std::string_view help, const auto& value_of) {
    for (const QueueDepth& queue : queues_)
      gauges.push_back({name, help, value_of(queue), {{"queue", std::string(queue.name)}}});
  };
  of_each_queue("queue_entries", "Due now or later",
                [&](const QueueDepth& it) { return number(it.entries); });
  of_each_queue("queue_due", "Entries that are due", [&](const QueueDepth& it) { return number(it.due); });
  of_each_queue("queue_delay_seconds", "How long the earliest entry has been due",
                [&](const QueueDepth& it) { return seconds(it.delay); });
  const StoreFacts facts = store_facts_.value_or(StoreFacts());
  if (facts.free_bytes)
    gauges.push_back({"store_free_bytes", "Of the disk or the cluster", number(*facts.free_bytes)});
  if (!facts.placement.empty())
    gauges.push_back({"system_placement", "Always 1", 1, {{"state", facts.placement}}});
  for (const auto& [file, end] : options_.certificate_ends())
    gauges.push_back({"certificate_expiry_timestamp_seconds",
                      "Of each certificate in use",
                      seconds(end.time_since_epoch()),
                      {{"file", file}}});
  if (last_runs_) std::ranges::move(gauges_of(*last_runs_), std::back_inserter(gauges));
  return meters_.prometheus_text(gauges);
}

void Monitor::keep_sampling() {
  metrics::Meters::Totals before = meters_.totals();
  for (Instant began = deadline_in(0s); sleep_for(options_.interval);) {
    const metrics::Meters::Totals now = meters_.totals();
    const Duration length = deadline_in(0s) - began;
    if (samples_.size() == kept_samples) samples_.pop_front();
    samples_.push_back(
        {context_.now(),
         length,
         {now.deliveries.since(before.deliveries), now.imap_commands.since(before.imap_commands),
          now.object_operations - before.object_operations, now.delivered - before.delivered}});
    before = now;
    began += length;
  }
}

// It only reads, since a server on a full disk still serves mail.
void Monitor::keep_probing() {
  const std::string space = mail::AccountId().hex();  // Caps that allow all accounts allow this one too.
  // One in each pool. The registry is in the system pool, if there is one.
  const std::array<ReadOp, 3> probes{
      {{ServerRegistry::object()}, {{Pool::index, space, "probe"}}, {{Pool::data, space, "probe"}}}};
  while (sleep_for(std::min(options_.interval, longest_probe_pause))) {
    asked_ = deadline_in(0s);
    Result<void> probed;
    for (const Result<ObjectView>& view : context_.store().read(probes)) {
      if (probed) probed = tolerate(Errc::not_found, view);
    }
    asked_ = never;
    if (!probed && probed_) context_.ports().log.warn("store_failing", {{"error", probed.error().message}});
    if (probed && !probed_) context_.ports().log.info("store_recovered", {});
    probed_ = probed;
  }
}

void Monitor::keep_probing_users() {
  do {
    const Result<void> probed = probe_users_();
    if (is_cancelled()) return;
    if (!probed && users_probed_)
      context_.ports().log.warn("user_source_failing", {{"error", probed.error().message}});
    if (probed && !users_probed_) context_.ports().log.info("user_source_recovered", {});
    users_probed_ = probed;
  } while (sleep_for(std::min(options_.interval, longest_probe_pause)));
}

// A figure that cannot be had is dropped, and does not stay at its last value.
void Monitor::keep_surveying() {
  do {
    store_facts_ = options_.describe_store();
    queues_ = measure_queues(context_).value_or(std::vector<QueueDepth>());
    const Result<jobs::LastRuns> last_runs = jobs::read_last_runs(context_);
    last_runs_ = last_runs ? std::optional(*last_runs) : std::nullopt;
  } while (sleep_for(options_.interval));
}

Result<void> Monitor::keep_registered() {
  while (sleep_for(intervals_per_report * options_.interval)) TRY(report(false));
  return {};
}

const Registration& Monitor::self() {
  self_.seen = context_.now();
  self_.sessions = sessions_.size();
  self_.deliveries = meters_.totals().delivered;
  return self_;
}

Result<void> Monitor::report(bool is_first) {
  const Registration now = self();
  Result<void> done = is_first ? registry_.enter(now, options_.is_only_server) : registry_.renew(now);
  if (done || failed_with(done, Errc::unsupported)) return done;
  context_.ports().log.warn("not_registered", {{"error", done.error().message}});
  return {};
}

}  // namespace restante::admin
