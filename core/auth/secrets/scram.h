#pragma once

#include <optional>

#include "core/auth/secrets/digests.h"

// The arithmetic of RFC 5802, under its names.
namespace restante::auth {

struct ScramSalt {
  std::string bytes;
  unsigned rounds = 4096;
};

struct ScramSecret {
  // "ROUNDS,SALT,STOREDKEY,SERVERKEY", as Dovecot stores it.
  static std::optional<ScramSecret> parse(std::string_view text, Algorithm algorithm);
  static Result<ScramSecret> derive(const std::string& password, const ScramSalt& salt, Algorithm algorithm);

  // For SHA-256. Returns the server's signature. Errc::denied unless the proof is right.
  Result<std::string> countersign(std::string_view auth_message, std::string_view client_proof) const;

  ScramSalt salt;
  Bytes stored_key;
  Bytes server_key;
};

}  // namespace restante::auth
