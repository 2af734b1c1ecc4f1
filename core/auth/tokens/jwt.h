#pragma once

#include <string>
#include <vector>

#include "io/result.h"

namespace restante::auth {

// The public keys of a JSON Web Key Set (RFC 7517).
class KeySet {
 public:
  // Errc::unavailable unless it has a key for signatures.
  static Result<KeySet> parse(std::string_view json);

  // The claims of a signed JSON Web Token. It does not suspend, and takes some CPU.
  //   Errc::denied     It is malformed, or not signed with RSA or ECDSA.
  //   Errc::not_found  None of these keys has signed it.
  Result<std::string> open(std::string_view token) const;

 private:
  struct Key {
    std::string id;
    std::string type;
    std::string json;
  };

  std::vector<Key> keys_;
};

}  // namespace restante::auth
