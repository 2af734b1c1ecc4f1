#pragma once

#include <functional>

#include "core/embedded/access.h"
#include "core/mail/context.h"
#include "tools/restante/config/settings.h"

namespace restante::program {

// Under sudo, a command would otherwise leave files that the server cannot read.
Result<void> become_owner_of(const std::string& directory);

// Runs a command's `body` in a fiber.
Result<void> with_ports(const std::function<Result<void>(const Ports&)>& body);
// The same, on the store that the settings name.
Result<void> with_mail(const Settings& settings, embedded::Role role,
                       const std::function<Result<void>(mail::Context&)>& body);
}  // namespace restante::program
