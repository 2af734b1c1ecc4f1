#pragma once

#include <functional>

#include "core/embedded/access.h"
#include "core/mail/context.h"
#include "tools/restante/settings.h"

namespace restante::program {

// Runs a command's `body` in a fiber, on the store that the settings name.
Result<void> with_mail(const Settings& settings, embedded::Role role,
                       const std::function<Result<void>(mail::Context&)>& body);

}  // namespace restante::program
