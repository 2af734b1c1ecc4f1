#pragma once

#include <string>

#include "io/result.h"

namespace restante::auth {

// The hash of an account that only another source of users lets in.
inline constexpr const char* no_password = "!";

// `hash` is as Dovecot writes it: "{SCHEME}" and the rest, or what crypt(3) or Argon2 makes.
// Errc::unavailable for one that it cannot read. Slow on purpose.
Result<bool> matches_hash(const std::string& password, std::string_view hash);

}  // namespace restante::auth
