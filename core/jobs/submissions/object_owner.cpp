#include "core/jobs/submissions/object_owner.h"

#include "core/chunks/address.h"
#include "core/jobs/submissions/submission_list.h"
#include "core/jobs/submissions/submission_store.h"
#include "core/jobs/submissions/submissions.h"

namespace restante::jobs::submissions {

namespace {

// The copies of accepted submissions whose records are damaged or lost. The list is read again, since a
// record goes only after its name.
Result<std::vector<mail::Blob>> find_without_record(mail::Account& account) {
  SubmissionStore submission_store(account.context());
  std::vector<mail::Blob> copies;
  for (const mail::Blob& copy : TRY(read_submission_list(account))) {
    const Result<std::optional<Submission>> found = submission_store.records().find(copy.id.hex());
    TRY(tolerate(Errc::corrupt, tolerate(Errc::unsupported, found)));
    if (failed_with(found, Errc::corrupt) || (found && !*found && TRY(is_accepted(account, copy))))
      copies.push_back(copy);
  }
  return copies;
}

}  // namespace

Result<std::vector<ObjectId>> SubmissionOwner::objects_of(mail::Account& account) {
  return listed_chunks(account);
}

Result<void> SubmissionOwner::check(mail::Account& account) {
  const std::vector<mail::Blob> copies = TRY(find_without_record(account));
  if (copies.empty()) return {};
  return fail(Errc::corrupt,
              "the record of the submission " + copies.front().id.hex() + " is lost, so it is not sent");
}

// Nobody can tell any more when to send it, or whether that has been done. Its copy becomes an orphan.
Result<void> SubmissionOwner::mend(mail::Account& account) {
  for (const mail::Blob& copy : TRY(find_without_record(account))) {
    TRY(disown(account, copy));
    TRY(SubmissionStore(account.context()).records().remove(copy.id.hex()));
  }
  return {};
}

void SubmissionOwner::salvage(coord::Remains& account) { recount_list(account); }

Result<std::vector<mail::ObjectOwner::KeptMail>> SubmissionOwner::kept_mail(mail::Account& account) {
  std::vector<KeptMail> kept;
  TRY(list(account.context(), account.id(), [&](const Submission& it) {
    if (!it.has_ended() || it.owes_notice) kept.push_back({codec::encode(it), it.copy});
  }));
  return kept;
}

// Only one whose time is still to come is sure not to have been sent. Its new id follows from the old, so a
// restore that is run again makes no second one.
Result<mail::ObjectOwner::Restored> SubmissionOwner::restore(mail::Account& account,
                                                             const std::string& record,
                                                             std::string_view bytes) {
  mail::Context& context = account.context();
  const Submission saved = TRY(codec::decode<Submission>(record));
  mail::BlobId id;
  chunks::Address::hash(saved.id() + account.id().hex()).view().copy(id.bytes.data(), id.bytes.size());
  SubmissionStore submission_store(context);
  for (const std::string& known : {saved.id(), id.hex()}) {
    const std::optional<Submission> found = TRY(submission_store.records().find(known));
    if (found && found->is_visible()) return Restored::done;
  }
  if (saved.has_ended() || saved.hold_until <= context.now()) return Restored::too_late;

  Envelope envelope{.sender = saved.sender};
  for (const Recipient& recipient : saved.recipients) envelope.recipients.push_back(recipient.address);
  const mail::User user{TRY(account.read_header()).name, account.id()};
  TRY(submit(context, {.max_message_bytes = bytes.size()}, user, envelope, bytes, saved.hold_until, id));
  return Restored::done;
}

// A record is made before its name enters the submission list, so one that is missing now is gone for good.
Result<void> SubmissionOwner::tidy(mail::Account& account) {
  SubmissionStore submission_store(account.context());
  for (const mail::Blob& copy : TRY(read_submission_list(account))) {
    const Result<std::optional<Submission>> found = submission_store.records().find(copy.id.hex());
    if (is_unreadable(found) || (found && !*found && TRY(is_accepted(account, copy)))) continue;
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
