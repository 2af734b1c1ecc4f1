#pragma once

#include "core/mail/account/account.h"
#include "tools/restante/config/settings.h"

namespace restante::program {

// For a command that only reads, and so creates no account. `name` may be "#public". None for a user who has
// no account yet, and while there are no public folders. Errc::not_found if there is no such user.
Result<std::optional<mail::Account>> look_for_account(mail::Context& context, const Settings& settings,
                                                      const std::string& name);
// The same, with Errc::not_found for none.
Result<mail::Account> find_account(mail::Context& context, const Settings& settings, const std::string& name);

}  // namespace restante::program
