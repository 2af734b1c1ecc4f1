#include "core/jobs/job_store.h"

#include <fmt/core.h>

#include "core/chunks/address.h"
#include "core/jobs/alarm.h"
#include "core/jobs/plan.h"
#include "faults/faults.h"

namespace restante::jobs {
namespace {

using Entry = coord::DueQueue::Entry;

constexpr std::size_t id_digits = 24;
constexpr std::uint32_t jobs_at_once = 64;

Result<void> check_id(const std::string& id) {
  std::array<char, id_digits / 2> bytes{};
  if (codec::from_hex(id, bytes)) return {};
  return fail(Errc::not_found, fmt::format("there is no job {:?}", id));
}

Result<void> check_same(const Job& job, const Request& request) {
  if (job.plan.request == request) return {};
  return fail(Errc::exists, "that key belongs to a job for another request");
}

}  // namespace

JobStore::JobStore(mail::Context& context, const Options& options)
    : context_(context),
      options_(options),
      records_(context, "job"),
      queue_(context.store(), admin_space, queue_name) {}

std::string JobStore::id_for(const std::string& key) {
  return chunks::Address::hash(key).hex().substr(0, id_digits);
}

//   After     Durable                A reader sees  Who cleans up
//   1 entry   an entry, due later    nothing        a runner that finds no record for a retention
//   2 record  and the job            the job        a runner, when the entry is due
//   3 call    and an entry, due now  the same       the same
//
// The key is the id, so one write both takes it and stores the job.
Result<JobStore::Stored> JobStore::post(const Request& request, bool applies, const std::string& key) {
  const FreeingSpace freeing(frees_space(request.kind));
  const Request wanted = TRY(canonical(request));
  const std::string id = id_for(key.empty() ? context_.ports().random.bytes(16) : key);
  std::optional<Job> job = TRY(records_.find(id));
  if (!job) {
    const Plan plan = TRY(make_plan(context_, wanted));
    TRY(queue_.add({context_.now() + options_.lease, id}));
    job = TRY(records_.update(id, [&](std::optional<Job>& stored) -> Result<void> {
      if (!stored)
        stored =
            Job{.plan = plan, .state = applies ? State::queued : State::planned, .since = context_.now()};
      return {};
    }));
  }
  TRY(check_same(*job, wanted));
  if (applies && job->state == State::planned) {
    job = TRY(apply(id));
  } else if (!has_ended(job->state)) {
    TRY(call_for_runner(id));
  }
  return Stored{id, *std::move(job)};
}

Result<Job> JobStore::apply(const std::string& id) {
  const FreeingSpace freeing;
  Job job = TRY(update(id, [this](Job& it) -> Result<void> {
    if (it.state == State::cancelled) return fail(Errc::conflict, "the job is cancelled: " + it.error);
    if (it.state != State::planned) return {};
    if (context_.is_older(it.since, options_.plan_lifetime))
      return fail(Errc::conflict, "the plan has run out; make a new one");
    it.state = State::queued;
    it.since = context_.now();
    return {};
  }));
  if (!has_ended(job.state)) TRY(call_for_runner(id));
  return job;
}

Result<Job> JobStore::cancel(const std::string& id) {
  return update(id, [this](Job& job) -> Result<void> {
    if (job.state == State::cancelled) return {};
    if (has_ended(job.state))
      return fail(Errc::conflict, fmt::format("the job has ended as {}", name_of(job.state)));
    // Neither can be stopped half way, and a stalled runner would still see it through.
    if (job.checkpoint.is_confirmed && job.plan.request.kind != Kind::expunge)
      return fail(Errc::conflict, "the job has begun, and runs to its end");
    job.is_cancelling = true;
    if (job.state == State::running) return {};
    job.state = State::cancelled;
    job.since = context_.now();
    job.error = "on request";
    return {};
  });
}

Result<Job> JobStore::find(const std::string& id) {
  TRY(check_id(id));
  std::optional<Job> job = TRY(records_.find(id));
  if (!job) return fail(Errc::not_found, "there is no job " + id);
  return *std::move(job);
}

Result<Job> JobStore::update(const std::string& id, const std::function<Result<void>(Job&)>& change) {
  TRY(check_id(id));
  return records_.update(id, [&](std::optional<Job>& job) -> Result<void> {
    if (!job) return fail(Errc::not_found, "there is no job " + id);
    return change(*job);
  });
}

Result<void> JobStore::for_each(const std::string& user, std::optional<State> state,
                                const Records<Job>::Visitor& visit) {
  const auto is_wanted = [&](std::string_view hint) {
    const std::string_view its_state = take_until(hint, ' ');
    return (!state || its_state == name_of(*state)) && (user.empty() || hint == user);
  };
  return records_.for_each(is_wanted, visit);
}

Result<std::uint64_t> JobStore::rebuild() {
  std::uint64_t count = 0;
  TRY(records_.rebuild([&](const std::string& id, const Job&) {
    ++count;
    return call_for_runner(id);
  }));
  return count;
}

// Due at the beginning of time, so that no wrong clock delays it. Each is an entry of its own, or a runner
// that has just read the record would put off the new call with the old.
Result<void> JobStore::call_for_runner(const std::string& id) {
  TRY(queue_.add({WallTime(), id, context_.ports().random.next()}));
  Alarm::ring(context_, queue_name);
  return {};
}

Result<std::vector<Entry>> JobStore::due() { return queue_.due(context_.now(), jobs_at_once); }

// A plan that was never applied is kept as long as a job.
Duration JobStore::lifetime_of(const Job& job) const {
  return options_.retention + (job.state == State::planned ? options_.plan_lifetime : 0s);
}

// A move always leaves an entry, however late it lands, and entries of one job that meet become one.
Result<bool> JobStore::visit(const Entry& entry) {
  const FreeingSpace freeing;
  const WallTime now = context_.now();
  const Result<std::optional<Job>> found = records_.find(entry.id);
  if (!found) TRY(queue_.move(entry, {now + options_.lease, entry.id}));  // So that it holds up no other.
  const std::optional<Job> job = TRY(found);
  if (!job) {
    faults::probe<"jobs.entry_without_record">();
    // Its write may yet land. The generation counts the looks, each twice as late as the last.
    const Duration wait = options_.lease * (1LL << std::min<std::uint64_t>(entry.generation, 30));
    TRY(wait > 2 * options_.retention ? queue_.remove(entry)
                                      : queue_.move(entry, {now + wait, entry.id, entry.generation + 1}));
    return false;
  }

  const auto is_spent = [this](const Job& it) {
    return !needs_runner(it.state) && context_.is_older(it.since, lifetime_of(it));
  };
  if (is_spent(*job)) {
    faults::probe<"jobs.expired">();
    TRY(records_.remove_if(entry.id, is_spent));
    TRY(queue_.remove(entry));
    return false;
  }
  // Whoever applies a plan may die before the call.
  const bool may_be_applied =
      job->state == State::planned && !context_.is_older(job->since, 2 * options_.plan_lifetime);
  const bool can_rest = records_.refresh_hint(entry.id) && !needs_runner(job->state) && !may_be_applied;
  const WallTime next_lease = now - now.time_since_epoch() % options_.lease + options_.lease;
  TRY(queue_.move(entry, {can_rest ? job->since + lifetime_of(*job) : next_lease, entry.id}));
  return needs_runner(job->state);
}

}  // namespace restante::jobs
