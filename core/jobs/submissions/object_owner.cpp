#include "core/jobs/submissions/object_owner.h"

#include "core/jobs/submissions/submission_list.h"
#include "core/jobs/submissions/submission_store.h"

namespace restante::jobs::submissions {

Result<std::vector<ObjectId>> SubmissionOwner::objects_of(mail::Account& account) {
  return listed_chunks(account);
}

// A record is made before its name enters the submission list, so one that is missing now is gone for good.
Result<void> SubmissionOwner::tidy(mail::Account& account) {
  SubmissionStore submission_store(account.context());
  for (const mail::Blob& copy : TRY(read_submission_list(account))) {
    const Result<std::optional<Submission>> found = submission_store.records().find(copy.id.hex());
    if (is_unreadable(found)) continue;
    TRY(TRY(found) ? submission_store.tidy(found->value()) : remove_from_list(account, copy));
  }
  return {};
}

Result<void> SubmissionOwner::forget(mail::Account& account) {
  SubmissionStore submission_store(account.context());
  for (const mail::Blob& copy : TRY(read_submission_list(account))) {
    const Result<void> discarded =
        submission_store.discard(copy.id.hex(), [](const Submission&) { return true; });
    // A damaged record can never be sent, and must not keep the account alive.
    TRY(failed_with(discarded, Errc::corrupt) ? submission_store.records().remove(copy.id.hex())
                                              : tolerate(Errc::not_found, discarded));
  }
  return {};
}

}  // namespace restante::jobs::submissions
