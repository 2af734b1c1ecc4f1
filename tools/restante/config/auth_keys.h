#pragma once

#include "tools/restante/config/setters.h"
#include "tools/restante/config/settings.h"

namespace restante::program {

Keys auth_keys_of(Settings& settings, const fs::path& base);  // The section [auth].

Setter special_use(std::string& target);  // Such as "Trash", also as in "\trash".

// Once all keys are read. They connect only when they are asked something.
Result<void> open_user_sources(Settings& settings);

}  // namespace restante::program
