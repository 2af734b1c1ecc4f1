#pragma once

#include "tools/restante/config/setters.h"
#include "tools/restante/config/settings.h"

namespace restante::program {

// Those of the section [sieve] that say how mail is filtered. They read and compile the scripts that they
// name.
Keys sieve_keys_of(delivery::FilterOptions& options, const fs::path& base);

// Once all keys are read: the site's scripts may pipe only to programs that it has.
Result<void> check_pipes(const server::Config& config);

}  // namespace restante::program
