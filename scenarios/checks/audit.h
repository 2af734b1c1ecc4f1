#pragma once

#include "core/mail/context.h"
#include "core/mail/ids.h"

namespace restante::scenarios {

// Checks an account at rest after repair, without asking the scrub: no intents, exact counts, quota and
// holders, and not one object too many.
Result<void> audit_account(mail::Context& context, const mail::AccountId& id);

}  // namespace restante::scenarios
