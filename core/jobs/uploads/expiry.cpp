#include "core/jobs/uploads/expiry.h"

#include "core/jobs/records.h"
#include "core/jobs/uploads/uploads.h"
#include "faults/faults.h"

namespace restante::jobs::uploads {
namespace {

constexpr std::uint64_t last_look = 1;  // The generation of an entry whose upload has been removed once.

}  // namespace

Expiry::Expiry(mail::Context& context)
    : context_(context), queue_(context.store(), admin_space, queue_name) {}

//   After        Durable                               A reader sees  Who cleans up
//   1 end        the record, "ended"; or, if there is  not_found      a worker or a scrub, from step 1
//                none, a fence above the ticket's
//   2 chunks     and no chunks                         the same       the same
//   3 erase      no record, and its room free          the same       a worker, from step 1
//   4 put off    the entry, as a last look             the same       a worker: steps 1 to 3, for late chunks
//   5 last look  nothing                               the same       a sweep, for a chunk that is later
//   still
//
// Step 1 makes the writer's next write to the account fail, whatever the clocks say. A move of the entry that
// is lost, late or repeated leaves one too many, but never none.
Result<void> Expiry::discard_if(const Entry& entry, const UploadRecords::Condition& condition) {
  const std::optional<Ticket> ticket = Ticket::parse(entry.id);
  if (!ticket) return fail(Errc::unsupported, "this program cannot read the entry of an upload");
  UploadRecords records(mail::Account(context_, ticket->account));
  if (const std::optional<Record> spared = TRY(records.end_if(*ticket, condition))) {
    faults::probe<"uploads.entry_is_early">();
    return queue_.move(entry, entry_of(*ticket, spared->due));
  }
  TRY(remove_blobs(context_.store(), ticket->account, {&ticket->copy, 1}));
  TRY(records.erase(*ticket));
  if (entry.generation == last_look) return queue_.remove(entry);
  return queue_.move(entry, {context_.now() + last_look_delay, entry.id, last_look});
}

Result<void> Expiry::discard(const Entry& entry) {
  return discard_if(entry, [](const Record&) { return true; });
}

Result<void> Expiry::visit(const Entry& entry) {
  return discard_if(entry, [this](const Record& record) { return record.is_spent(context_.now()); });
}

}  // namespace restante::jobs::uploads
