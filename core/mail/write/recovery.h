#pragma once

#include "core/mail/account/account.h"

namespace restante::mail {

// Ends an intent whose writer may be dead, slow or unsure. Safe at any time and from any server: at worst a
// live writer has to report a temporary failure. Deferred, and safe to repeat.
Result<void> resolve_intent(Account& account, const IntentId& id);

// The same by its writer, which may have added chunks or holders after a cleaner had finished.
Result<void> resolve_own_intent(Account& account, Intent intent);

// The same for each intent of the account that has not been renewed within `grace`.
Result<void> resolve_old_intents(Account& account, Duration grace);

}  // namespace restante::mail
