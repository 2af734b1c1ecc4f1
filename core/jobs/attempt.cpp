#include "core/jobs/attempt.h"

#include <fmt/core.h>

#include "core/coord/lease.h"
#include "faults/faults.h"

namespace restante::jobs {
namespace {

constexpr std::uint32_t max_attempts = 20;

// Whether another attempt would only meet it again.
bool is_lasting(const Error& error) {
  return error.code == Errc::corrupt || error.code == Errc::unsupported || error.code == Errc::invalid ||
         error.code == Errc::too_large || error.code == Errc::denied;
}

// The lease only keeps runners from wasting each other's work. What fences a stalled one is `Job::runner`.
class Attempt : Pinned {
 public:
  Attempt(JobStore& job_store, const std::string& id)
      : job_store_(job_store), context_(job_store.context()), id_(id) {}

  Result<void> run(const WithJobContext& with_job_context) {
    Job job = TRY(job_store_.update(id_, std::bind_front(&Attempt::claim, this)));
    if (job.state != State::running) return report(job);

    Result<void> outcome;
    TaskGroup working;
    TaskGroup listening;
    working.spawn([&] {
      outcome = with_job_context([&](const JobContext& job_context) {
        job_context.context.actor() = {id_, "job"};
        return carry_out(job_context, job_store_.options(), job.plan, job.checkpoint,
                         std::bind_front(&Attempt::save, this));
      });
    });
    listening.spawn([&] {
      if (wait_for_stop()) working.cancel();
    });
    working.join();
    listening.cancel_and_join();
    // On the embedded store this also settles what the job has written.
    return report(TRY(as_runner([&](Job& stored) { conclude(stored, outcome, job.checkpoint); })));
  }

 private:
  void end(Job& job, State state, std::string why) const {
    job.state = state;
    job.since = context_.now();
    job.error = std::move(why);
  }

  Result<void> claim(Job& job) const {
    if (!needs_runner(job.state)) return fail(Errc::busy, "the job needs no runner");
    if (job.state == State::running) {
      faults::probe<"jobs.takeover">();
      ++job.takeovers;
    }
    job.runner = token_;
    if (job.is_cancelling) {
      end(job, State::cancelled, "on request");
    } else if (++job.attempts > max_attempts) {
      end(job, State::failed,
          fmt::format("{} attempts have got no further: {}", max_attempts,
                      job.error.empty() ? "each was cut short" : job.error));
    } else if (job.state == State::queued) {
      job.state = State::running;
      job.since = context_.now();
    }
    return {};
  }

  Result<Job> as_runner(const std::function<void(Job&)>& change) {
    return job_store_.update(id_, [&](Job& job) -> Result<void> {
      if (job.runner != token_ || job.state != State::running)
        return fail(Errc::busy, "another runner has taken the job over");
      change(job);
      return {};
    });
  }

  Result<void> save(const Checkpoint& checkpoint) {
    const Job saved = TRY(as_runner([&](Job& job) {
      if (job.is_cancelling) return;
      job.checkpoint = checkpoint;
      job.attempts = 1;
    }));
    return saved.is_cancelling ? fail(Errc::cancelled) : Result<void>();
  }

  // False if the fiber is cancelled first.
  bool wait_for_stop() {
    while (sleep_for(job_store_.options().lease / 6)) {
      const Result<Job> job = job_store_.find(id_);
      if (job && (job->is_cancelling || job->runner != token_)) return true;
    }
    return false;
  }

  void conclude(Job& job, const Result<void>& outcome, const Checkpoint& reached) const {
    if (outcome) {
      job.checkpoint = reached;
      end(job, State::done, "");
    } else if (job.is_cancelling) {
      end(job, State::cancelled, "on request");
    } else if (outcome.error().code == Errc::conflict) {
      end(job, State::drifted, outcome.error().message);
    } else if (is_lasting(outcome.error())) {
      end(job, State::failed, outcome.error().message);
    } else {
      // A job outwaits a store that does not answer.
      const Errc code = outcome.error().code;
      if (code == Errc::unavailable || code == Errc::outcome_unknown) --job.attempts;
      end(job, State::queued, is_cancelled() ? "" : outcome.error().message);
    }
  }

  Result<void> report(const Job& job) const {
    const bool is_fine = job.error.empty() && job.checkpoint.left_wrong == 0;
    context_.ports().log.write(is_fine ? Log::Level::info : Log::Level::warning, "job",
                               {{"id", id_},
                                {"kind", name_of(job.plan.request.kind)},
                                {"user", job.plan.request.user},
                                {"state", name_of(job.state)},
                                {"findings", std::to_string(job.checkpoint.findings)},
                                {"left_wrong", std::to_string(job.checkpoint.left_wrong)},
                                {"error", job.error}});
    return {};
  }

  JobStore& job_store_;
  mail::Context& context_;
  const std::string& id_;
  std::uint64_t token_ = context_.ports().random.next();
};

}  // namespace

Result<void> attempt(JobStore& job_store, const WithJobContext& with_job_context, const std::string& id) {
  const FreeingSpace freeing;  // The job may be one that does.
  mail::Context& context = job_store.context();
  Result<void> attempted = coord::with_lease(context.store(), context.ports().random, job_store.lease_of(id),
                                             job_store.options().lease,
                                             [&] { return Attempt(job_store, id).run(with_job_context); });
  if (attempted && is_cancelled()) {
    // A shutdown, unlike a lost lease, is no fault of the job's. Another server can go on at once.
    (void)job_store.update(id, [](Job& job) -> Result<void> {
      if (job.state == State::queued && job.attempts > 0) --job.attempts;
      return {};
    });
    (void)job_store.call_for_runner(id);
  }
  return attempted;
}

}  // namespace restante::jobs
