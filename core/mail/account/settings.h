#pragma once

#include "core/mail/account/account.h"

// What an operator or a job sets on an account. Each is durable on success.
namespace restante::mail {

Result<void> set_quota(Account& account, const Usage& quota);
Result<void> set_counted(Account& account, const MailboxId& mailbox, bool counts);
Result<void> set_uses(Account& account, const MailboxId& mailbox, const std::set<std::string>& uses);

// Take, renew or, with no lifetime, give up a lock. Errc::busy while another Context holds it. Changes that
// were announced before can still commit.
Result<void> lock_account(Account& account, Duration lifetime);
Result<void> lock_mailbox(Account& account, const MailboxId& mailbox, Duration lifetime);

}  // namespace restante::mail
