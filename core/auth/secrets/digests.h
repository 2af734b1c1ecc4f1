#pragma once

#include <string>
#include <string_view>

#include "io/result.h"

struct evp_md_st;

// OpenSSL's digests, for the password schemes.
namespace restante::auth {

using Algorithm = const evp_md_st* (*)();
using Bytes = std::basic_string<unsigned char>;

inline constexpr unsigned max_rounds = 10'000'000;

inline Bytes bytes_of(std::string_view text) { return {text.begin(), text.end()}; }
bool are_equal(const Bytes& a, const Bytes& b);  // In constant time.

std::size_t size_of(Algorithm algorithm);
Result<Bytes> digest_of(Algorithm algorithm, const Bytes& bytes);
Result<Bytes> hmac_of(Algorithm algorithm, const Bytes& key, std::string_view text);
// PBKDF2.
Result<Bytes> stretch(Algorithm algorithm, const std::string& password, const Bytes& salt, unsigned rounds);

}  // namespace restante::auth
