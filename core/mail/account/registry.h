#pragma once

#include "core/mail/account/account.h"

// An account's mailboxes by name. A mailbox keeps its id and UIDVALIDITY for life, and neither is used again.
// Its parents need not exist. Changes are durable on success.
//   Errc::not_found, exists    Of a mailbox.
//   Errc::invalid, too_large   With a reason for the user.
//   Errc::busy                 The account or the mailbox is locked.
namespace restante::mail {

Result<std::vector<MailboxEntry>> list_mailboxes(Account& account);  // The active ones, by name.
Result<MailboxRef> find_mailbox(Account& account, const std::string& name);

// Where mail for that name goes: INBOX, unless the mailbox exists and is not locked.
Result<MailboxRef> find_delivery_target(Account& account, const std::string& name);

// Takes its ACL, its uses, whether it counts and what it replaces from `model`.
Result<MailboxRef> create_mailbox(Account& account, const std::string& name, const MailboxEntry& model = {});
// With `expected`, the next two take no other mailbox that has the name by then.
// With all that are under it, at once, except those that `stays`. Not INBOX.
Result<void> rename_mailbox(Account& account, const std::string& from, const std::string& to,
                            const std::optional<MailboxId>& expected = {},
                            const std::function<bool(const MailboxEntry&)>& stays = nullptr);
// Into the recovery area. Leaves those under it. Not INBOX.
Result<void> delete_mailbox(Account& account, const std::string& name,
                            const std::optional<MailboxId>& expected = {});
// For a deletion that was planned earlier: locks the mailbox, ends the writes under way, and deletes it only
// if its MODSEQ is still `planned`. Else Errc::conflict, and the mail stays.
inline constexpr Duration deletion_lock = 15s;  // As long as it outlasts a writer that is killed.
Result<void> delete_mailbox_if_unchanged(Account& account, const MailboxId& id, ModSeq planned);

// Ends a creation or a deletion whose writer may be dead. Deferred, and safe at any time.
Result<void> resolve_mailbox(Account& account, const MailboxId& id);

// Gives the names that 0.1.0 wrote, which are only hashes, their text. Deferred.
Result<void> complete_names(Account& account);

Result<void> set_subscribed(Account& account, const std::string& name, bool subscribed);
Result<std::vector<std::string>> list_subscriptions(Account& account);

}  // namespace restante::mail
