#pragma once

#include "core/mail/context.h"
#include "core/mail/ids.h"

namespace restante::scenarios {

// Checks the bookkeeping of an account that nobody writes to and whose intents have been resolved: counts,
// quota and change log. Unless `debris_allowed`, every data object must belong to a message.
Result<void> audit_account(mail::Context& context, const mail::AccountId& id, bool debris_allowed);

}  // namespace restante::scenarios
