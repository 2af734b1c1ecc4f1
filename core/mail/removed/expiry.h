#pragma once

#include <functional>

#include "core/coord/due_queue.h"
#include "core/mail/removed/recovery_area.h"

// How mail leaves the recovery area for good. All writes are deferred, and safe to repeat.
//
//   After      Durable                               An undo sees  Who cleans up
//   1 drop     the page without it, and a Drop       nothing       a worker or a scrub, from step 2
//   2 release  and its holders are gone              nothing       the same
//   3 forget   and the Drop                          nothing       nobody
//
// Step 1 is guarded by the area's header, which has the legal hold.
namespace restante::mail {

// Is asked about each message, and with null about a deleted mailbox's settings. It must not suspend.
using Doomed = std::function<bool(const RemovedMail&, const Message*)>;
Result<void> erase_removed(Account& account, std::uint64_t page,
                           const Doomed& is_doomed);  // Errc::denied under a hold.

// Drops the oldest pages of an area that has passed a bound, those of the least Worth first.
Result<void> keep_within_bounds(Account& account, const AreaHeader& header);

// For the worker that has found `entry` in the queue: drops the pages with nothing newer than `cutoff`, and
// moves the entry on. Returns the bytes of their mail and records.
Result<std::uint64_t> expire_removed(Context& context, const coord::DueQueue::Entry& entry, WallTime cutoff);

// Ends what a dead writer has begun, and gives the area its queue entry again.
Result<void> tidy_area(Account& account);

}  // namespace restante::mail
