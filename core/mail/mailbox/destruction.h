#pragma once

#include "core/mail/account/account.h"
#include "core/mail/context.h"
#include "core/mail/ids.h"

// For a mailbox that the registry has given up for good. Both are deferred, and safe to repeat.
namespace restante::mail {

// From here on no commit lands in it, and no copy can be made from it.
Result<void> retire_mailbox(Context& context, const MailboxRef& ref);
// Retires it, hands its messages to the recovery area or releases them, and removes its objects.
Result<void> destroy_mailbox(Account& account, const MailboxEntry& entry);

}  // namespace restante::mail
