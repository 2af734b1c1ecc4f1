#include "core/jobs/learning/worker.h"

#include <deque>

#include "core/coord/lease.h"
#include "core/jobs/alarm.h"
#include "core/jobs/learning/queue.h"
#include "core/jobs/learning/rules.h"
#include "faults/faults.h"

namespace restante::jobs::learning {
namespace {

using Entry = Queue::Entry;

constexpr Duration lease_lifetime = 30s;
constexpr Duration pause_for_rival = 5s;
constexpr std::uint32_t entries_at_once = 64;
constexpr std::size_t kept_output_bytes = 4096;

// An entry is removed only when its job has ended, has died or has a later generation, none of which can be
// undone. All else moves it in one write. So no late write and no rival can leave a live job without one.
class Worker : Pinned {
 public:
  Worker(mail::Context& context, const Options& options)
      : context_(context), options_(options), queue_(context), alarm_(context, queue_name) {}

  void run() {
    while (!is_cancelled()) {
      const Result<void> turn = take_turn();
      if (turn || is_cancelled()) continue;
      const bool has_rival = failed_with(turn, Errc::busy);
      if (!has_rival) warn("", turn.error());
      (void)sleep_for(has_rival ? pause_for_rival : options_.poll);
    }
  }

 private:
  // The lease is taken only for work, so an idle store is never written to.
  Result<void> take_turn() {
    const WallTime now = context_.now();
    const std::vector<Entry> next = TRY(queue_.entries().due(now + options_.poll, 1));
    if (next.empty()) return alarm_.wait(options_.poll);
    if (next.front().due > now) return alarm_.wait(next.front().due - now);
    return coord::with_lease(context_.store(), context_.ports().random,
                             {Pool::index, admin_space, "lease.learning"}, lease_lifetime,
                             [this] { return drain(); });
  }

  Result<void> drain() {
    for (;;) {
      const std::vector<Entry> due = TRY(queue_.entries().due(context_.now(), entries_at_once));
      if (due.empty()) return {};
      TRY(visit_all(due));
    }
  }

  // Side by side, but an account's job waits for those that were due before it. They may be about the same
  // message, which has gone into Junk and out again.
  Result<void> visit_all(std::span<const Entry> due) {
    const auto account_of = [](const Entry& entry) { return entry.id.substr(0, entry.id.find('-')); };
    std::deque<Event> visited(due.size());
    return for_each_index(due.size(), options_.concurrency, [&](std::size_t index) -> Result<void> {
      for (std::size_t earlier = 0; due[earlier].due < due[index].due; ++earlier) {
        if (account_of(due[earlier]) == account_of(due[index])) visited[earlier].wait_shielded();
      }
      const Entry& entry = due[index];
      const Result<void> result = is_cancelled() ? Result<void>() : visit(entry);
      visited[index].set();
      TRY(sleep_for(0s));
      if (result) return {};
      // Put off, so that it holds up no other.
      warn(entry.id, result.error());
      return queue_.entries().move(entry, {context_.now() + options_.poll, entry.id, entry.generation});
    });
  }

  Result<void> visit(const Entry& entry) {
    const std::optional<JobId> id = JobId::parse(entry.id);
    if (!id) return fail(Errc::unsupported, "this is no id of a learning job");
    const Claims::ClaimState claimed = TRY(Claims(context_, id->account).look_up(id->copy));
    if (!claimed.claim || !claimed.is_live()) return clean_up(*id, entry, claimed);

    std::optional<Job> job = TRY(queue_.records().find(entry.id));
    if (!job) return no_such_job();
    if (job->generation < entry.generation) job = TRY(queue_.begin_generation(entry));
    if (job->is_dead) return bury(entry);
    if (job->generation > entry.generation) return queue_.entries().remove(entry);
    if (job->due > entry.due) return queue_.entries().move(entry, Queue::entry_of(*id, *job));

    const std::optional<Failure> failure = TRY(hand_over(*id, claimed.claim->copy, *job));
    if (failure) return record_failure(*id, entry, *failure);
    TRY(queue_.discard(*id));
    return queue_.entries().remove(entry);
  }

  // A writer that is only slow either confirms its claim first, or fails to.
  Result<void> clean_up(const JobId& id, const Entry& entry, const Claims::ClaimState& claimed) {
    faults::probe<"learning.entry_without_job">();
    const bool is_gone =
        TRY(queue_.discard(id, claimed.is_open ? Claim::State::preparing : Claim::State::confirmed));
    return is_gone ? queue_.entries().remove(entry) : Result<void>();
  }

  // An error is the store's or a shutdown's, and counts as no attempt.
  Result<std::optional<Failure>> hand_over(const JobId& id, const mail::Blob& copy, const Job& job) {
    const Result<std::string> message = read_copy(id.account, copy);
    TRY(tolerate(Errc::corrupt, message));
    // Last of all, so that only a run that is about to start can outlast a purge or a deletion.
    const Claims::ClaimState claimed = TRY(Claims(context_, id.account).look_up(id.copy));
    if (!claimed.is_live()) return std::nullopt;
    if (!message) return Failure{.output = message.error().message};

    const Result<std::vector<std::string>> command = command_for(options_, job, claimed.account_name);
    if (!command) return Failure{.output = command.error().message};
    const Result<Programs::Exit> exit =
        context_.ports().programs.run(*command, *message, deadline_in(options_.timeout));
    if (failed_with(exit, Errc::cancelled)) return std::unexpected(exit.error());
    if (failed_with(exit, Errc::timed_out))
      return Failure{.output = "the program took too long, and was killed"};
    if (!exit) return Failure{.output = exit.error().message};
    if (exit->status == 0) return std::nullopt;
    return Failure{exit->status, exit->output.substr(0, kept_output_bytes)};
  }

  Result<std::string> read_copy(const mail::AccountId& account, const mail::Blob& copy) {
    std::string message;
    message.reserve(copy.size);
    TRY(bytes_of(context_.store(), account, copy)([&](std::string_view bytes) {
      message += bytes;
      return Result<void>();
    }));
    return message;
  }

  Result<void> record_failure(const JobId& id, const Entry& entry, const Failure& failure) {
    const Job after = TRY(queue_.records().update(entry.id, [&](std::optional<Job>& job) -> Result<void> {
      if (!job) return no_such_job();
      if (job->is_dead || job->generation != entry.generation) return {};
      job->failure = failure;
      job->is_dead = ++job->attempts >= options_.attempts;
      job->due = context_.now() + delay_after(options_, job->attempts);
      return {};
    }));
    context_.ports().log.warn(after.is_dead ? "learning_job_dead" : "learning_attempt_failed",
                              {{"job", entry.id},
                               {"status", failure.status ? std::to_string(*failure.status) : "none"},
                               {"output", std::string_view(failure.output).substr(0, 200)}});
    return after.is_dead ? bury(entry) : queue_.entries().move(entry, Queue::entry_of(id, after));
  }

  // Nobody visits a dead job again, so this is the last chance to make up for a lost hint.
  Result<void> bury(const Entry& entry) {
    faults::probe<"learning.job_dies">();
    TRY(queue_.records().refresh_hint(entry.id));
    return queue_.entries().remove(entry);
  }

  void warn(std::string_view job, const Error& error) {
    context_.ports().log.warn("learning_failed", {{"job", job}, {"error", error.message}});
  }

  mail::Context& context_;
  const Options& options_;
  Queue queue_;
  Alarm alarm_;
};

}  // namespace

void work(mail::Context& context, const Options& options) {
  if (options.is_enabled()) Worker(context, options).run();
}

}  // namespace restante::jobs::learning
