#pragma once

#include "core/coord/due_queue.h"
#include "core/jobs/learning/claims.h"
#include "core/jobs/learning/job.h"
#include "core/jobs/records.h"

namespace restante::jobs::learning {

inline constexpr const char* queue_name = "learning";  // Also of its records and its alarm.
inline constexpr std::size_t jobs_at_once = 16;        // That one caller writes or removes.

// The store's learning jobs. Each is a claim, an entry, a copy of its message and a record, written in that
// order. Errc::not_found means that there is no such job. Changes are durable on success unless noted.
class Queue : Pinned {
 public:
  using Entry = coord::DueQueue::Entry;
  struct Listed {
    JobId id;
    std::string account_name;
    std::uint64_t bytes = 0;
    Job job;
  };
  using Visitor = std::function<void(const Listed&)>;

  explicit Queue(mail::Context& context);

  Result<Listed> find(const JobId& id);
  // Both go in the order of the ids, and list no pool.
  Result<void> for_each(const Visitor& visit);
  Result<void> for_each_of(const mail::AccountId& account, const Visitor& visit);

  // Makes a job due now, dead or not, with all its attempts before it.
  Result<void> retry(const JobId& id);
  Result<void> remove(const JobId& id);
  // Lists the pool. Gives every job its hint and its entry, and removes what late writes have left.
  Result<void> rebuild();

  // The rest is for the writer, the worker and the object owner.

  Records<Job>& records() { return records_; }
  coord::DueQueue& entries() { return entries_; }
  static Entry held_entry(const JobId& id, const Claim& claim) { return {claim.held_until, id.text()}; }
  static Entry entry_of(const JobId& id, const Job& job) { return {job.due, id.text(), job.generation}; }

  // Does to the record what the entry of a retry asks for, unless that has been done.
  Result<Job> begin_generation(const Entry& entry);
  // Ends a job unless its claim's state is past `furthest`, and then removes all but its entries. Returns
  // whether it is gone. Deferred.
  Result<bool> discard(const JobId& id, Claim::State furthest = Claim::State::confirmed);
  // The same, with the entries that its claim and its record name.
  Result<void> discard_with_entries(const JobId& id, Claim::State furthest = Claim::State::confirmed);

 private:
  Result<void> visit_if_live(const JobId& id, const Visitor& visit);
  Result<void> remove_remains(const JobId& id, const std::optional<Claim>& claim);
  Result<void> restore(const JobId& id);
  Result<void> drop_stray_entries();

  mail::Context& context_;
  Records<Job> records_;
  coord::DueQueue entries_;
};

std::unexpected<Error> no_such_job();

}  // namespace restante::jobs::learning
