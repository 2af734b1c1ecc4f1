#pragma once

#include "core/mail/account/account.h"

// Decides what is packed and rewritten, and when. Anyone may call these at any time, and be interrupted
// anywhere. Their writes are deferred.
//   Errc::no_account  The account is gone.
namespace restante::mail {

struct Packed {
  std::uint64_t messages = 0;    // That were loose.
  std::uint64_t packs = 0;       // That have been rewritten.
  std::uint64_t unreadable = 0;  // Messages that could not be moved.
};

// A share of the mail that has come since the last call, if that is enough for a pack or it `takes_any`.
// Returns whether none is left.
//   Errc::busy  Someone else is at it.
Result<bool> pack_new_mail(Account& account, bool takes_any = false);

// Rewrites the deadest packs until at most a fifth is dead, or a twentieth where space `is_short`. It works
// on a nearly full disk. With the same error.
Result<void> reclaim_dead_bytes(Account& account, bool is_short = false);

// Returns once no pack holds mail that was released before the call. Errc::corrupt if one that does has to
// stay, for the sake of its damaged messages.
Result<void> purge_dead_bytes(Account& account);

// Packs all mail, merges the small packs, and rewrites those with more than a few dead bytes. `progress` is
// called after each pack.
Result<void> compact_account(Account& account, Packed& done, const std::function<void()>& progress = nullptr);

// Says how far each mailbox has been packed. It only saves work, so its writes have no guard.
ObjectId packing_marks_object(const AccountId& account);

}  // namespace restante::mail
