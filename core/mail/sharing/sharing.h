#pragma once

#include "core/mail/account/account.h"

// Access to the mailboxes of other accounts. An ACL names accounts by id, so a name that is purged and used
// again inherits nothing.
namespace restante::mail {

inline constexpr AccountId anyone{};
// Owns the public folders. It is in no directory, so nobody logs in to it.
inline constexpr AccountId public_account{{'~', 'p', 'u', 'b', 'l', 'i', 'c'}};

Result<Account> open_public_account(Context& context);  // Creates it if need be.

Rights rights_on(const AccountId& owner, const MailboxEntry& mailbox, const AccountId& user);
// Durable on success. No rights remove the grantee from the ACL. Errc::no_account for a purged grantee.
Result<void> set_rights(Account& owner, const MailboxId& mailbox, const AccountId& grantee, Rights rights);
Result<void> edit_rights(Account& owner, const MailboxId& mailbox, const AccountId& grantee,
                         const std::function<Rights(Rights before)>& change);

// The accounts that have ever granted `user` anything. Drop one only once it has been purged.
Result<std::vector<AccountId>> list_sharers(Account& user);
Result<void> add_sharer(Account& user, const AccountId& owner);
Result<void> drop_sharer(Account& user, const AccountId& owner);

}  // namespace restante::mail
