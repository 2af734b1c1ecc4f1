#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/coord/due_queue.h"
#include "core/jobs/records.h"
#include "core/jobs/submissions/submission.h"

namespace restante::jobs::submissions {

inline constexpr std::uint32_t partitions = 4;  // Part of the stored layout.

std::uint32_t partition_of(const mail::BlobId& id);
std::string queue_name(std::uint32_t partition);

// The records, and the due queues that follow them.
//
// A record changes first, and then its entry moves in one write. A move that is lost, late or repeated leaves
// an entry in the wrong place or one too many, but never none: an entry is removed only after its record.
class SubmissionStore : Pinned {
 public:
  using Change = std::function<Result<void>(Submission&)>;
  using Condition = std::function<bool(const Submission&)>;

  explicit SubmissionStore(mail::Context& context) : context_(context), records_(context, "submission") {}

  mail::Context& context() { return context_; }
  Records<Submission>& records() { return records_; }
  coord::DueQueue queue(std::uint32_t partition);
  coord::DueQueue queue_of(const Submission& submission) { return queue(partition_of(submission.copy.id)); }
  static coord::DueQueue::Entry entry_of(const Submission& submission);

  Result<void> create(const Submission& draft);
  // Like Records::update(), with Errc::not_found if there is no record.
  Result<Submission> change(const std::string& id, const Change& change);

  // Leaves nothing of it. Errc::conflict unless the condition holds; Errc::not_found.
  Result<void> discard(const std::string& id, const Condition& condition);
  // Returns whether its account is purged.
  Result<bool> discard_if_purged(const Submission& seen);
  // Drops what is of no more use: the copy of one that has ended, and all of an expired one or a stale draft.
  // One that owes a notice stays whole.
  Result<void> tidy(const Submission& submission);

 private:
  Result<void> drop_copy(const Submission& submission);
  Result<void> erase(const Submission& discarded);

  mail::Context& context_;
  Records<Submission> records_;
};

// A purge withdraws the name before anything else, and may be cut short right after.
Result<bool> is_owner_purged(mail::Context& context, const Submission& submission);

Result<void> read_copy(mail::Context& context, const Submission& submission,
                       const std::function<Result<void>(std::string_view)>& take);

// Succeeds also where a rival has changed or removed the record first.
template <class T>
Result<void> unless_overtaken(const Result<T>& result) {
  return tolerate(Errc::conflict, tolerate(Errc::not_found, result));
}

}  // namespace restante::jobs::submissions
