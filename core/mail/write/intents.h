#pragma once

#include "core/mail/account/account.h"

// The steps of an intent's life, each one deferred write to the account. See MailboxChange.
namespace restante::mail {

enum class Admission : std::uint8_t {
  within_quota,
  already_paid,  // The mail counts elsewhere in this account already.
  follow_up,     // Likewise, and another intent cannot end without it.
};

// How far mail may go beyond the quota.
struct Leeway {
  Usage credit;                     // What its follow-up will free.
  std::uint32_t grace_percent = 0;  // Of the quota's bytes, while the account is not yet full.
};

//   Errc::over_quota  The mail does not fit.
//   Errc::no_space    It might, once other intents have ended.
Result<void> check_quota(const AccountHeader& header, const Usage& wanted, const Leeway& leeway);

// What a writer has assumed of the account from its cache. Null assumes nothing.
using Premise = std::function<bool(const AccountHeader&)>;

// A mailbox's state after a change, and what the log is to say of it.
struct Outcome {
  ModSeq modseq = 0;
  Usage usage;
  std::optional<UidSet> uids;
  std::vector<BlobId> messages;  // That it has added or removed, for the history.
  std::optional<Originals> originals;
};

// What a writer learns of the account on the way.
struct Announced {
  // It is the caller's turn to look for those of dead writers. Also after a failure.
  bool check_intents = false;
  ModSeq registered = 0;  // The mailbox has been at least this far.
};

// Records a new intent or, with `renewal`, replaces an open one. Fills in its reservation and the pages of
// its new blobs. It has the errors of check_quota(), and:
//   Errc::cancelled   The intent has been revoked.
//   Errc::conflict    The premise of a new one does not hold.
Result<void> announce_intent(Account& account, Intent& intent, Admission admission, bool renewal,
                             Announced& learnt, const Leeway& leeway = {}, const Premise& premise = nullptr);
// Errc::cancelled unless the intent is open now.
Result<void> confirm_intent(Account& account, const IntentId& id);
// From here on it can be neither renewed nor confirmed. Nothing if there is no such intent.
Result<std::optional<Intent>> revoke_intent(Account& account, const IntentId& id);
// Replaces the intent with its outcome. Fine if someone else has.
Result<void> record_intent(Account& account, const IntentId& id, const Outcome& outcome,
                           Duration linger = {});

// Ends the writes to a mailbox whose intents may be lost, and has the registry and the log catch up with its
// head.
Result<void> catch_up_with(Account& account, const MailboxId& mailbox);

}  // namespace restante::mail
