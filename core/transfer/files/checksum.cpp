#include "core/transfer/files/checksum.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

#include "io/result.h"

namespace restante::transfer {

Checksum::Checksum() : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  INVARIANT(state_ && EVP_DigestInit_ex(state_.get(), EVP_sha256(), nullptr) == 1);
}

void Checksum::feed(std::string_view bytes) {
  INVARIANT(EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size()) == 1);
}

// A line whose name has escapes begins with a backslash.
std::string Checksum::line_for(std::string_view name) && {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  INVARIANT(EVP_DigestFinal_ex(state_.get(), hash.data(), nullptr) == 1);
  std::string escaped;
  for (const char c : name) {
    const std::size_t special = std::string_view("\\\n\r").find(c);
    escaped += special == std::string_view::npos ? std::string{c} : std::string{'\\', "\\nr"[special]};
  }
  return fmt::format("{}{:02x}  {}\n", escaped == name ? "" : "\\", fmt::join(hash, ""), escaped);
}

}  // namespace restante::transfer
