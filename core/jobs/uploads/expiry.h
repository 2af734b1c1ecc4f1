#pragma once

#include "core/coord/due_queue.h"
#include "core/jobs/uploads/upload_records.h"

namespace restante::jobs::uploads {

// No guard can keep a chunk's write from landing late. So this long after an upload's end, its chunks are
// removed once more. One that is later still waits for a sweep.
inline constexpr Duration last_look_delay = 24h;

// The due queue of uploads, and their way out. An upload has an entry from before its record to after it.
class Expiry {
 public:
  using Entry = coord::DueQueue::Entry;

  explicit Expiry(mail::Context& context);

  coord::DueQueue& queue() { return queue_; }
  static Entry entry_of(const Ticket& ticket, WallTime due) { return {due, ticket.text()}; }

  // Ends and removes the entry's upload if it meets the condition or has no record, and else moves the entry
  // to when the record is due. Durable on success. The entry need not exist.
  Result<void> discard_if(const Entry& entry, const UploadRecords::Condition& condition);
  Result<void> discard(const Entry& entry);
  // For a worker or a scrub: discards what is spent.
  Result<void> visit(const Entry& entry);

 private:
  mail::Context& context_;
  coord::DueQueue queue_;
};

}  // namespace restante::jobs::uploads
