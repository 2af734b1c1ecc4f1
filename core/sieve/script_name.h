#pragma once

#include <string_view>

#include "io/result.h"

namespace restante::sieve {

// RFC 5804, section 1.6. It has no slash either, so it can name a file. Errc::invalid.
Result<void> check_script_name(std::string_view name);

}  // namespace restante::sieve
