#include "core/jobs/runner.h"

#include <fmt/core.h>

#include <set>

#include "core/jobs/alarm.h"
#include "core/jobs/attempt.h"

namespace restante::jobs {
namespace {

constexpr Duration longest_warm_up = 1h;

void warn(mail::Context& context, const std::string& id, const Result<void>& result) {
  if (!result && !failed_with(result, Errc::busy) && !is_cancelled())
    context.ports().log.warn("job_delayed", {{"id", id}, {"error", result.error().message}});
}

// Every server posts it, and the key makes that one job.
Result<void> post_scheduled(JobStore& job_store, const Request& request, const std::string& key) {
  bool is_under_way = false;
  for (const State state : {State::queued, State::running}) {
    TRY(job_store.for_each("", state, [&](const std::string&, const Job& job) -> Result<void> {
      is_under_way = is_under_way || job.plan.request == request;
      return {};
    }));
  }
  if (!is_under_way) TRY(job_store.post(request, true, key));
  return {};
}

// A server that was down when the job was due makes up for it, though not while it is warming up.
void keep_scheduling(JobStore& job_store, const Request& request, Duration interval) {
  const std::string name = fmt::format("scheduled {}", name_of(request.kind));
  const Options& options = job_store.options();
  mail::Context& context = job_store.context();
  const auto elapsed = [&] { return context.now().time_since_epoch() - options.scrub_offset; };
  const auto until_next = [&] { return interval - elapsed() % interval; };
  for (Duration pause = std::min(longest_warm_up, until_next()); sleep_for(pause);) {
    const Result<void> posted = post_scheduled(
        job_store, request, fmt::format("{} {} of {}", name, elapsed() / interval, interval.count()));
    warn(context, name, posted);
    pause = posted ? until_next() : options.poll;
  }
}

class Runner : Pinned {
 public:
  Runner(JobStore& job_store, const WithJobContext& with_job_context, TaskGroup& tasks)
      : job_store_(job_store), with_job_context_(with_job_context), tasks_(tasks) {}

  void run() {
    Alarm alarm(job_store_.context(), JobStore::queue_name);
    do {
      warn(job_store_.context(), "", take_what_is_due());
    } while (alarm.wait(job_store_.options().poll));
  }

 private:
  Result<void> take_what_is_due() {
    for (bool has_more = true; has_more;) {
      const auto entries = TRY(job_store_.due());
      has_more = entries.size() > job_store_.options().jobs_at_once;
      for (const coord::DueQueue::Entry& entry : entries) {
        // Meanwhile the entries stay due, for a server that has room.
        TRY(ended_.wait_until([this] { return running_.size() < job_store_.options().jobs_at_once; }));
        TRY(sleep_for(0s));
        const Result<bool> is_wanted = job_store_.visit(entry);
        if (!is_wanted) {
          warn(job_store_.context(), entry.id, std::unexpected(is_wanted.error()));
          has_more = false;
        } else if (*is_wanted && running_.insert(entry.id).second) {
          tasks_.spawn([this, id = entry.id] { run_one(id); });
        }
      }
    }
    return {};
  }

  void run_one(const std::string& id) {
    warn(job_store_.context(), id, attempt(job_store_, with_job_context_, id));
    running_.erase(id);
    ended_.wake_all();
  }

  JobStore& job_store_;
  const WithJobContext& with_job_context_;
  TaskGroup& tasks_;
  std::set<std::string> running_;
  WaitQueue ended_;
};

}  // namespace

void run_jobs(mail::Context& context, const Options& options, const WithJobContext& with_job_context) {
  if (!options.runs) return;
  JobStore job_store(context, options);
  TaskGroup tasks;
  Runner runner(job_store, with_job_context, tasks);
  const auto schedule = [&](const Request& request, Duration interval) {
    if (interval > 0s)
      tasks.spawn([&job_store, request, interval] { keep_scheduling(job_store, request, interval); });
  };
  schedule({.kind = Kind::scrub, .repairs = true, .skips_idle = true}, options.scrub_interval);
  schedule({.kind = Kind::retention}, options.retention_interval);
  runner.run();
  tasks.cancel_and_join();
}

Result<Job> see_through(JobStore& job_store, const WithJobContext& with_job_context, const std::string& id,
                        const std::function<void(const Job&)>& show) {
  return with_tasks([&](TaskGroup& tasks) -> Result<Job> {
    for (Duration pause = 2ms;; pause = std::min<Duration>(2 * pause, 250ms)) {
      Job job = TRY(job_store.find(id));
      if (has_ended(job.state)) return job;
      if (job.state == State::planned) return fail(Errc::conflict, "the job is only planned; apply it first");
      show(job);
      if (tasks.size() == 0) {
        tasks.spawn([&] {
          warn(job_store.context(), id, attempt(job_store, with_job_context, id));
          (void)sleep_for(job_store.options().lease / 6);
        });
      }
      TRY(sleep_for(pause));
    }
  });
}

}  // namespace restante::jobs
