#pragma once

#include <string>

#include "core/mail/account/account.h"

namespace restante::program {

// For a command that only reads, and so creates no account. `name` may be "#public". Errc::not_found.
Result<mail::Account> find_account(mail::Context& context, const std::string& name);

}  // namespace restante::program
