#pragma once

#include <span>

#include "core/mail/account/account.h"
#include "core/mail/mailbox/mailbox_records.h"

namespace restante::mail {

// Set in the holders of a delivery's further copies, to tell them from what a user copies or moves meanwhile.
inline constexpr Holder further_copy_bit = 1ULL << 63;

enum class FollowUp : std::uint8_t {
  complete,
  originals_kept,  // Of a MOVE, as their copies have been removed meanwhile.
};

// What an intent owes once its commit has landed or never will, given the messages that it `added`, and those
// that are `kept` in the recovery area or on their way there: it releases its other holdings, expunges the
// originals of a MOVE, and makes a delivery's further copies. Writer and cleaners may all do this, side by
// side. Deferred.
//   Errc::cancelled  A delivery's copy is missing and can no longer be made.
Result<FollowUp> follow_commit(Account& account, const Intent& intent, const Messages& added,
                               std::span<const Message> kept);

}  // namespace restante::mail
