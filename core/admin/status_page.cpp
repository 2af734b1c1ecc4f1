#include "core/admin/status_page.h"

#include <fmt/format.h>

#include "core/admin/chart.h"
#include "core/admin/document.h"
#include "core/admin/monitor.h"
#include "core/jobs/job_store.h"
#include "core/wire/rfc3339.h"

namespace restante::admin {
namespace {

using Rows = std::vector<std::vector<Html>>;
using StoredJob = jobs::JobStore::Stored;

constexpr std::size_t shown_jobs = 12;
constexpr std::size_t shown_findings = 50;

Html number(std::uint64_t value) { return std::to_string(value); }
Html alarming_if(bool is_alarming, const Html& content) {
  return is_alarming ? element("b class=bad", content) : content;
}
Html trouble(const Error& error) { return element("p class=bad", "Unknown: " + error.message); }

Html section(std::string_view id, std::string_view title, const Result<Html>& content,
             Width width = Width::full) {
  return card(id, title, content ? *content : trouble(content.error()), width);
}

Html charts(const std::deque<Monitor::Sample>& samples) {
  using Totals = metrics::Meters::Totals;
  if (samples.empty()) return element("p class=quiet", "The first interval has not ended yet.");
  const Duration span = samples.back().length * samples.size();
  const auto rate = [&](std::string_view title, const auto& count_of) {
    Series series{"now"};
    for (const Monitor::Sample& it : samples)
      series.values.emplace_back(static_cast<double>(count_of(it.done)) /
                                 std::chrono::duration<double>(it.length).count());
    return chart(title, "a second", {series}, span);
  };
  const auto latency = [&](std::string_view title, metrics::Distribution Totals::* of) {
    std::vector<Series> lines{{"median"}, {"p99"}};
    for (const Monitor::Sample& it : samples) {
      for (std::size_t line = 0; const double share : {0.5, 0.99}) {
        const std::optional<double> seconds = (it.done.*of).quantile(share);
        lines[line++].values.push_back(seconds ? std::optional(1000 * *seconds) : std::nullopt);
      }
    }
    return chart(title, "ms", lines, span);
  };
  return element("div class=charts",
                 rate("Deliveries", [](const Totals& it) { return it.delivered; }) +
                     rate("IMAP commands", [](const Totals& it) { return it.imap_commands.count(); }) +
                     rate("Object operations", [](const Totals& it) { return it.object_operations; }) +
                     latency("Delivery time", &Totals::deliveries) +
                     latency("Command time", &Totals::imap_commands));
}

Result<Html> servers(Service& service) {
  ServerRegistry::Contents contents = TRY(ServerRegistry(service.mail).read());
  std::ranges::stable_sort(contents.servers, {}, &Registration::hostname);
  const WallTime now = service.mail.now();
  const Registration& self = service.monitor->self();
  Rows rows;
  for (Registration& it : contents.servers) {
    const bool is_self = it.id == self.id;
    if (is_self) it = self;
    const bool is_silent = now - it.seen > 3 * Monitor::intervals_per_report * service.options.interval;
    rows.push_back({Html(it.hostname) + element("span class=quiet", is_self ? " (this one)" : ""),
                    it.addresses, it.version, brief(now - it.started),
                    alarming_if(is_silent, brief(now - it.seen) + (is_silent ? " ago: silent" : " ago")),
                    number(it.sessions), number(it.deliveries)});
  }
  const std::string marks = contents.marks.empty() ? "none" : fmt::to_string(fmt::join(contents.marks, ", "));
  return table({"Host", "Listens on", "Release", ">Up for", ">Reported", ">Sessions", ">Deliveries"}, rows,
               "None is registered.") +
         element("p class=quiet", "Cluster marks: " + marks);
}

Result<Html> queues(mail::Context& context) {
  Rows rows;
  for (const QueueDepth& it : TRY(measure_queues(context)))
    rows.push_back({it.name, number(it.entries), number(it.due),
                    it.due == 0 ? "–" : alarming_if(it.delay > 10min, brief(it.delay))});
  return table({"Queue", ">Entries", ">Due", ">Longest delay"}, rows, "");
}

Result<Html> storage(const Result<StoreFacts>& known) {
  const StoreFacts facts = TRY(known);
  Rows rows{{"Store", facts.kind}};
  if (facts.free_bytes)
    rows.push_back({"Free", fmt::format("{:.1f} GiB", static_cast<double>(*facts.free_bytes) / (1U << 30U))});
  if (!facts.placement.empty()) rows.push_back({"Store-wide state", facts.placement});
  Html migration = facts.migration.empty() ? "none" : facts.migration;
  if (facts.total > 0) {
    migration += fmt::format(", {} of {} ", facts.done, facts.total);
    migration += element(fmt::format("progress value={} max={}", facts.done, facts.total), {});
  }
  rows.push_back({"Migration", migration});
  return table({"", ""}, rows, "");
}

// Those that are under way, and then the newest.
Result<std::vector<StoredJob>> read_jobs(Service& service) {
  std::vector<StoredJob> all;
  TRY(jobs::JobStore(service.mail, service.jobs)
          .for_each("", {}, [&](const std::string& id, const jobs::Job& job) {
            all.emplace_back(id, job).job.plan.targets.clear();
            return Result<void>();
          }));
  std::ranges::stable_sort(all, std::greater(), [](const StoredJob& it) {
    return std::pair(needs_runner(it.job.state), it.job.since);
  });
  return all;
}

Html job_table(const std::vector<StoredJob>& all, WallTime now) {
  Rows rows;
  for (const auto& [id, job] : std::span(all).first(std::min(all.size(), shown_jobs))) {
    const jobs::Request& request = job.plan.request;
    rows.push_back({name_of(request.kind),
                    request.is_batch() ? element("span class=quiet", "all accounts") : request.user,
                    alarming_if(job.state == jobs::State::failed, name_of(job.state)) +
                        element("span class=quiet", job.error.empty() ? "" : ": " + job.error),
                    brief(now - job.since) + " ago", number(job.checkpoint.accounts),
                    number(job.checkpoint.findings),
                    alarming_if(job.checkpoint.left_wrong > 0, number(job.checkpoint.left_wrong)),
                    element("code class=quiet", id)});
  }
  Html jobs = table({"Kind", "Account", "State", ">Since", ">Accounts", ">Found", ">Left wrong", "Id"}, rows,
                    "There are none.");
  if (all.size() > shown_jobs)
    jobs += element("p class=quiet", fmt::format("And {} more.", all.size() - shown_jobs));
  return jobs;
}

Html findings(const std::vector<StoredJob>& all, WallTime now) {
  Rows rows;
  bool has_scrubbed = false;
  for (const auto& [id, job] : all) {
    if (job.plan.request.kind != jobs::Kind::scrub) continue;
    has_scrubbed = has_scrubbed || job.state == jobs::State::done;
    for (const std::string& note : job.checkpoint.notes) {
      if (rows.size() < shown_findings)
        rows.push_back({brief(now - job.since) + " ago", alarming_if(note.starts_with("wrong"), note)});
    }
  }
  return table({">When", "Finding"}, rows,
               has_scrubbed ? "The scrubs have found nothing." : "No scrub job has ended lately.");
}

}  // namespace

Status read_status(Service& service) {
  Monitor& monitor = *service.monitor;
  // A store that is known to be down is not asked: each question would hold the page up for a timeout.
  const Result<void> answers = monitor.store_health();
  const auto if_up = [&](const auto& ask) { return answers ? ask() : std::unexpected(answers.error()); };
  const Result<std::vector<StoredJob>> stored = if_up([&] { return read_jobs(service); });
  const Result<Html> of_servers = if_up([&] { return servers(service); });
  const Result<Html> of_queues = if_up([&] { return queues(service.mail); });
  const WallTime now = service.mail.now();
  const auto of_jobs = [&](const auto& render) -> Result<Html> { return render(TRY(stored), now); };

  const Result<void> ready = monitor.readiness();
  const std::string title = "Restante on " + monitor.self().hostname;
  const Html header = element("h1", title) +
                      (ready ? element("b class=good", "Ready")
                             : element("b class=bad", "Not ready: " + ready.error().message)) +
                      element("span class=quiet", "as of " + wire::rfc3339(now));
  const Html main =
      section("activity", "This server", charts(monitor.samples())) +
      section("servers", "Servers", of_servers) + section("queues", "Queues", of_queues, Width::half) +
      section("storage", "Disk and migration", storage(monitor.store_facts()), Width::half) +
      section("jobs", "Jobs", of_jobs(job_table)) + section("findings", "Scrub findings", of_jobs(findings));
  return {title, header, main};
}

std::string status_page(Service& service, bool has_console) {
  const Status status = read_status(service);
  const Html link = has_console ? element("a href=/console", "Console") : Html();
  return document(status.title,
                  element("header", status.heading + link) + element("main class=cards", status.cards),
                  void_element("meta http-equiv=refresh content=15"));
}

}  // namespace restante::admin
