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

// The recipients' replies are what the user reads in the notice.
void hand_back(Submission& it, bool is_unsent, WallTime now, Duration retention) {
  if (it.has_ended()) return it.end(it.state, now, retention);
  it.detail =
      is_unsent
          ? "The mail store was restored from a backup. If you still want this mail sent, send it again."
          : "The mail store was restored from a backup, which does not show whether this mail went out.";
  for (Recipient& to : it.recipients)
    to = {to.address, is_unsent ? Recipient::Outcome::unsent : Recipient::Outcome::unknown, it.detail};
  it.end(is_unsent ? State::failed : State::unknown, now, retention);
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

// A snapshot knows neither of a later cancellation nor of another store that sends the same mail. Even if the
// operator rules those out, only one whose time is still to come is sure not to have been sent. Its new id
// follows from the old, so a restore that is run again makes no second one.
Result<mail::ObjectOwner::Restored> SubmissionOwner::restore(mail::Account& account,
                                                             const std::string& record,
                                                             std::string_view bytes, bool resumes) {
  mail::Context& context = account.context();
  Submission saved = TRY(codec::decode<Submission>(record));
  mail::BlobId id;
  chunks::Address::hash(saved.id() + account.id().hex()).view().copy(id.bytes.data(), id.bytes.size());
  const auto fate_of = [](const Submission& it) {
    return it.has_ended() ? Restored::handed_back : Restored::resumed;
  };
  SubmissionStore submission_store(context);
  for (const std::string& known : {saved.id(), id.hex()}) {
    const std::optional<Submission> found = TRY(submission_store.records().find(known));
    if (found && found->is_visible()) return fate_of(*found);
  }

  const Options options{.max_per_account = UINT32_MAX};
  const bool is_unsent =
      saved.state == State::pending && saved.attempts == 0 && saved.hold_until > context.now();
  if (!is_unsent || !resumes) hand_back(saved, is_unsent, context.now(), options.retention);
  saved.account = account.id();
  saved.user = TRY(account.read_header()).name;
  return fate_of(TRY(add_submission(context, options, saved, bytes, id)));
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
