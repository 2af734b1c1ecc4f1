#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/chunks/file_store.h"
#include "io/ports.h"

namespace restante::chunks::peers {

using PublicKey = std::array<char, 32>;
using Signature = std::array<char, 64>;

// A node's own Ed25519 key.
class SigningKey {
 public:
  // From ROOT/chunks.key, which it makes the first time.
  static Result<SigningKey> load(const Ports& ports, FileStore& files, const std::string& root);
  explicit SigningKey(const Address& seed);

  const PublicKey& public_key() const { return public_key_; }
  Signature sign(std::string_view message) const;

 private:
  Address seed_;
  PublicKey public_key_{};
};

bool is_signed(const PublicKey& key, std::string_view message, const Signature& signature);

// The key that all nodes share: any 32 bytes or more, but for a byte order mark and white space at the ends.
Result<Address> read_shared_key(Disk& disk, const std::string& path);

}  // namespace restante::chunks::peers
