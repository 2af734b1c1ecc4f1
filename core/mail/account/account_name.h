#pragma once

#include <string>
#include <string_view>

#include "io/result.h"

namespace restante::mail {

// The one spelling that the directory knows: Unicode's NFKC with case folded.
// Errc::invalid, with the reason, for what cannot name an account.
Result<std::string> canonical_account_name(std::string_view name);

}  // namespace restante::mail
