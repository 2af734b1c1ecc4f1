#include "core/jobs/submissions/tenant.h"

#include "core/jobs/submissions/ledger.h"
#include "core/jobs/submissions/roster.h"

namespace restante::jobs::submissions {

Result<std::vector<ObjectId>> SubmissionTenant::objects_of(mail::Account& account) {
  return chunks_on_roster(account);
}

// A record is made before its name enters the roster, so one that is missing now is gone for good.
Result<void> SubmissionTenant::tidy(mail::Account& account) {
  Ledger ledger(account.context());
  for (const mail::Blob& copy : TRY(read_roster(account))) {
    const Result<std::optional<Submission>> found = ledger.records().find(copy.id.hex());
    if (is_unreadable(found)) continue;
    TRY(TRY(found) ? ledger.tidy(found->value()) : strike_off(account, copy));
  }
  return {};
}

Result<void> SubmissionTenant::forget(mail::Account& account) {
  Ledger ledger(account.context());
  for (const mail::Blob& copy : TRY(read_roster(account))) {
    const Result<void> discarded = ledger.discard(copy.id.hex(), [](const Submission&) { return true; });
    // A damaged record can never be sent, and must not keep the account alive.
    TRY(failed_with(discarded, Errc::corrupt) ? ledger.records().remove(copy.id.hex())
                                              : tolerate(Errc::not_found, discarded));
  }
  return {};
}

}  // namespace restante::jobs::submissions
