#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "core/auth/secrets/fair_line.h"
#include "core/chunks/address.h"
#include "io/random.h"

namespace restante::auth {

// Of Argon2id. The default is OWASP's minimum. A stored hash names its own.
struct HashCost {
  std::uint32_t memory_kib = 19 * 1024;
  std::uint32_t passes = 2;
};

// Errc::invalid for an empty password, or one that no client could send.
Result<void> check_password(std::string_view password);

// Suspends.
Result<std::string> hash_password(std::string_view password, const HashCost& cost, Random& random);

// Checks one password at a time, so that a flood of logins leaves workers and memory for deliveries.
//
// It remembers which passwords have matched which hashes. Callers read the hash anew for each login, so a
// changed password takes effect at once, on every server.
class PasswordChecker {
 public:
  PasswordChecker(const HashCost& cost, Random& random)
      : cost_(cost), random_(random), pepper_(random.bytes(32)) {}

  // Errc::denied if it does not match, and for nothing else. See parse_hash().
  Result<void> check(const Claimant& claimant, std::string_view password, const std::string& hash);
  Result<void> take_as_long(const Claimant& claimant);  // As a check, for a name that has no hash.

 private:
  HashCost cost_;
  Random& random_;
  std::string pepper_;
  std::set<chunks::Address> matched_;
  FairLine hashing_;
};

}  // namespace restante::auth
