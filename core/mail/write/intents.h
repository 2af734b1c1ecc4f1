#pragma once

#include "core/mail/account/account.h"

// The steps of an intent's life, each one deferred write to the account. See MailboxChange.
namespace restante::mail {

enum class Admission : std::uint8_t {
  within_quota,
  already_paid,  // The mail counts elsewhere in this account already.
  follow_up,     // Likewise, and another intent cannot end without it.
};

// A mailbox's state after a change, and what the log is to say of it.
struct Outcome {
  ModSeq modseq = 0;
  Usage usage;
  std::optional<UidSet> uids;
};

// Records a new intent or, with `renewal`, replaces an open one. Fills in its reservation and the pages of
// its new blobs. Sets `check_intents` if it is the caller's turn to look for those of dead writers. `credit`
// is what its follow-up will free.
//   Errc::over_quota  The mail does not fit.
//   Errc::no_space    It might, once other intents have ended.
//   Errc::cancelled   The intent has been revoked.
Result<void> announce_intent(Account& account, Intent& intent, Admission admission, bool renewal,
                             bool& check_intents, const Usage& credit = {});
// Errc::cancelled unless the intent is open now.
Result<void> confirm_intent(Account& account, const IntentId& id);
// From here on it can be neither renewed nor confirmed. Nothing if there is no such intent.
Result<std::optional<Intent>> revoke_intent(Account& account, const IntentId& id);
// Replaces the intent with its outcome. Fine if someone else has.
Result<void> record_intent(Account& account, const IntentId& id, const Outcome& outcome,
                           Duration linger = {});

}  // namespace restante::mail
