#pragma once

#include "core/mail/context.h"
#include "core/mail/ids.h"

namespace restante::mail {

// Ends an intent whose writer may be dead, slow or unsure. Safe at any time and from any server: at worst a
// live writer has to report a temporary failure. Deferred, and safe to repeat.
Result<void> resolve_intent(Context& context, const AccountId& account, const IntentId& id);

// The same for each intent of the account that has not been renewed within `grace`.
Result<void> resolve_old_intents(Context& context, const AccountId& account, Duration grace);

}  // namespace restante::mail
