#include "core/jobs/uploads/object_owner.h"

#include "core/jobs/uploads/expiry.h"

namespace restante::jobs::uploads {

Result<std::vector<ObjectId>> ObjectOwner::objects_of(mail::Account& account) {
  return UploadRecords(account).chunks();
}

// By each record's own time. The scrub's grace has no say, so even one of 0 spares what is live.
Result<void> ObjectOwner::tidy(mail::Account& account) {
  UploadRecords records(account);
  Expiry expiry(account.context());
  for (const Record& record : TRY(records.list())) {
    if (record.is_spent(account.context().now()))
      TRY(expiry.visit(Expiry::entry_of(records.ticket_of(record), record.due)));
  }
  return {};
}

// Each entry stays for its last look, since a chunk may be on its way. It holds only ids and sizes.
Result<void> ObjectOwner::forget(mail::Account& account) {
  UploadRecords records(account);
  Expiry expiry(account.context());
  for (const Record& record : TRY(records.list()))
    TRY(expiry.discard(Expiry::entry_of(records.ticket_of(record), record.due)));
  return {};
}

void ObjectOwner::salvage(coord::Remains& account) { recount_uploads(account); }

}  // namespace restante::jobs::uploads
