#pragma once

#include "core/mail/context.h"
#include "core/mail/ids.h"

namespace restante::scenarios {

// Checks an account at rest after repair, without asking the scrub: no intents, exact counts, quota and
// holders, and not one object or key too many. But a head that has lost a removal to damage no longer knows
// which keys its shards have to spare.
Result<void> audit_account(mail::Context& context, const mail::AccountId& id, bool was_damaged = false);

}  // namespace restante::scenarios
