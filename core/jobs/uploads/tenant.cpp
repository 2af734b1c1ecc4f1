#include "core/jobs/uploads/tenant.h"

#include "core/jobs/uploads/expiry.h"

namespace restante::jobs::uploads {

Result<std::vector<ObjectId>> Tenant::objects_of(mail::Account& account) { return Shelf(account).chunks(); }

// By each record's own time. The scrub's grace has no say, so even one of 0 spares what is live.
Result<void> Tenant::tidy(mail::Account& account) {
  Shelf shelf(account);
  Expiry expiry(account.context());
  for (const Record& record : TRY(shelf.list())) {
    if (record.is_spent(account.context().now()))
      TRY(expiry.visit(Expiry::entry_of(shelf.ticket_of(record), record.due)));
  }
  return {};
}

// Each entry stays for its last look, since a chunk may be on its way. It holds only ids and sizes.
Result<void> Tenant::forget(mail::Account& account) {
  Shelf shelf(account);
  Expiry expiry(account.context());
  for (const Record& record : TRY(shelf.list()))
    TRY(expiry.discard(Expiry::entry_of(shelf.ticket_of(record), record.due)));
  return {};
}

}  // namespace restante::jobs::uploads
