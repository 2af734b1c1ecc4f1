#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/auth/secrets/scram.h"
#include "io/result.h"

namespace restante::auth {

// The hash of an account that only another source of users lets in.
inline constexpr const char* no_password = "!";

using Matcher = std::function<Result<bool>(const std::string& password)>;  // Slow on purpose.

// `hash` is as Dovecot writes it: "{SCHEME}" and the rest, or what crypt(3) or Argon2 makes. No password
// matches an empty one. Errc::unavailable for one that it cannot read.
Result<Matcher> parse_hash(std::string_view hash);

// None unless the hash is of SCRAM-SHA-256, or a password in the clear. That gets `salt`.
Result<std::optional<ScramSecret>> scram_secret_in(std::string_view hash, const ScramSalt& salt);

std::optional<ScramSalt> scram_salt_in(std::string_view hash);  // Its own. It is quick.

std::optional<std::string> clear_password_in(std::string_view hash);
bool is_scheme(std::string_view label);

}  // namespace restante::auth
