#pragma once

#include <cstdint>
#include <string>

namespace restante::auth {

struct Credentials {
  enum class Kind : std::uint8_t { password, token, scram };

  std::string name;        // A token has its own.
  std::string secret;      // For SCRAM, the client's proof.
  std::string acting_for;  // Only a master user may name another.
  Kind kind = Kind::password;
  std::string auth_message;  // What that proof signs.
};

}  // namespace restante::auth
