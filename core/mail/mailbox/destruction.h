#pragma once

#include "core/mail/context.h"
#include "core/mail/ids.h"

// For a mailbox that the registry has given up for good. Both are deferred, and safe to repeat.
namespace restante::mail {

// From here on no commit lands in it, and no copy can be made from it.
Result<void> retire_mailbox(Context& context, const MailboxRef& ref);
// Retires it, releases its messages and removes its objects.
Result<void> destroy_mailbox(Context& context, const MailboxRef& ref);

}  // namespace restante::mail
