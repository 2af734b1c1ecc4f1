#pragma once

#include <set>
#include <utility>

#include "core/mail/account/account.h"
#include "core/mail/mailbox/mailbox_records.h"

// How mail gets from a mailbox into the recovery area. All writes are deferred, and safe to repeat.
//
//   After      Durable                                   An undo sees  Who cleans up
//   0 create   the area, and the account vouches for it  nothing       nobody
//   1 commit   a removal in the head, or a tombstone     it, after 2   a fold, or resolve_mailbox()
//   2 hand     and the mail in the area, with a cursor   it            the same, which finds the cursor
//   3 forget   the mail in the area alone                it            nobody
//
// The cursor outlasts the mail, and goes only after the mailbox's head. So a stalled step 2 cannot bring back
// a message whose holder has been released.
namespace restante::mail {

// A detail in the history, by which an undo knows what it lacks.
inline constexpr const char* not_kept = "not_kept";

// Step 0. On a store that is too full for it, the mail is not kept.
Result<void> provide_area(Account& account);
// The same for what a user asks for. Errc::no_space if a legal hold has let the area reach its bound.
Result<void> prepare_for_removal(Account& account);

bool keeps_removed_mail(const Context& context, const AccountHeader& header);
// For the commit of a change that has just been announced, so that the cached header is fresh.
Result<std::optional<Keeping>> keeping_for(Account& account, Keeping::Cause cause, const Actor& actor);

// Step 2, in the order of a mailbox's removals, and for a deleted one then of its UIDs, and its settings
// last. The first also releases what is not kept.
Result<void> carry_out(Context& context, const MailboxRef& ref, const Removal& removal);
Result<void> hand_over_deleted(Account& account, const MailboxEntry& entry, const Messages& messages);
Result<void> hand_over_settings(Account& account, const MailboxEntry& entry);

// Has all that was removed before the call reach the area: of one mailbox, or of all.
Result<void> finish_removals(Account& account, const MailboxEntry& entry);
Result<void> finish_removals(Account& account);

Result<void> forget_handovers(Account& account, const MailboxId& mailbox);  // Once its head is gone.

// Those of an intent's messages that it has added, and that have been removed and are kept. Call it after
// looking for them in the mailbox.
Result<std::vector<Message>> find_kept(Account& account, const Intent& intent);

}  // namespace restante::mail
