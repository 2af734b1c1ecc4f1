#include "core/jobs/submissions/tenant.h"

#include "core/jobs/submissions/ledger.h"
#include "core/jobs/submissions/roster.h"

namespace restante::jobs::submissions {

Result<std::vector<ObjectId>> SubmissionTenant::objects_of(mail::Account& account) {
  std::vector<ObjectId> objects;
  for (const mail::Blob& copy : TRY(read_roster(account))) {
    for (std::uint64_t chunk = 0; chunk < copy.chunk_count(); ++chunk)
      objects.push_back(chunk_object(account.id(), copy, chunk));
  }
  return objects;
}

// A record is made before its name enters the roster, so one that is missing now is gone for good.
Result<void> SubmissionTenant::tidy(mail::Account& account) {
  Ledger ledger(account.context());
  for (const mail::Blob& copy : TRY(read_roster(account))) {
    const std::optional<Submission> found = TRY(ledger.records().find(copy.id.hex()));
    TRY(found ? ledger.tidy(*found) : strike_off(account, copy));
  }
  return {};
}

Result<void> SubmissionTenant::forget(mail::Account& account) {
  Ledger ledger(account.context());
  for (const mail::Blob& copy : TRY(read_roster(account)))
    TRY(tolerate(Errc::not_found, ledger.discard(copy.id.hex(), [](const Submission&) { return true; })));
  return {};
}

}  // namespace restante::jobs::submissions
