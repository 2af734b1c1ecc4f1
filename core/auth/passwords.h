#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/mail/directory.h"
#include "io/random.h"
#include "io/sync.h"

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
class Authenticator {
 public:
  Authenticator(mail::Directory& directory, const HashCost& cost, Random& random)
      : directory_(directory), cost_(cost), random_(random) {}

  // Errc::denied for a wrong password and for an unknown name alike, and for nothing else.
  Result<mail::User> log_in(std::string_view name, std::string_view password);

 private:
  mail::Directory& directory_;
  HashCost cost_;
  Random& random_;
  Mutex hashing_;
};

}  // namespace restante::auth
