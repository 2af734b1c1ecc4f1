#pragma once

#include "tools/restante/config/setters.h"
#include "tools/restante/config/settings.h"

namespace restante::program {

// Those of the section [sieve] that say how mail is filtered. They read and compile the scripts that they
// name.
Keys sieve_keys_of(delivery::FilterOptions& options, const fs::path& base);

// Errc::invalid if one names a program or a global script that there is not.
Result<void> check_site_scripts(const delivery::FilterOptions& options,
                                const jobs::learning::Options& learning);

}  // namespace restante::program
