#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/coord/due_queue.h"
#include "core/jobs/job.h"
#include "core/jobs/options.h"
#include "core/jobs/records.h"

namespace restante::jobs {

// The jobs of a store. Each has an entry in one due queue from before its record to after it, and is visited
// when it may need a runner and when its retention ends. Changes are durable on success.
//   Errc::not_found  There is no such job.
class JobStore : Pinned {
 public:
  static constexpr const char* queue_name = "jobs";

  struct Stored {
    std::string id;
    Job job;
  };

  JobStore(mail::Context& context, const Options& options);

  // Makes the plan, and with `applies` queues it at once. While the job of an idempotency `key` is kept, that
  // job is the answer, or Errc::exists if it is for another request. Other errors are those of make_plan().
  Result<Stored> post(const Request& request, bool applies, const std::string& key = "");
  // Fine for a job that has been applied before. Errc::conflict if it was cancelled or has run out.
  Result<Job> apply(const std::string& id);
  // A running job stops at its next chance, with any part of it done. Errc::conflict if it is too late.
  Result<Job> cancel(const std::string& id);

  Result<Job> find(const std::string& id);
  static std::string id_for(const std::string& key);
  // An empty `user` is any.
  Result<void> for_each(const std::string& user, std::optional<State> state,
                        const Records<Job>::Visitor& visit);
  // The queue and the hints, from the records. Lists the pool, and returns how many jobs there are.
  Result<std::uint64_t> rebuild();

  // The rest is for runners.

  mail::Context& context() { return context_; }
  const Options& options() const { return options_; }
  Result<Job> update(const std::string& id, const std::function<Result<void>(Job&)>& change);
  ObjectId lease_of(const std::string& id) const { return records_.object_of(id); }
  Result<void> call_for_runner(const std::string& id);

  Result<std::vector<coord::DueQueue::Entry>> due();
  // Does what is due to the job, and puts the entry off. Returns whether the job needs a runner.
  Result<bool> visit(const coord::DueQueue::Entry& entry);

 private:
  Duration lifetime_of(const Job& job) const;

  mail::Context& context_;
  Options options_;
  Records<Job> records_;
  coord::DueQueue queue_;
};

}  // namespace restante::jobs
