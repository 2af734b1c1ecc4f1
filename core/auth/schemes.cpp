#include "core/auth/schemes.h"

#include <argon2.h>
#include <crypt.h>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <memory>

#include "core/codec/bytes.h"
#include "core/mime/transfer_encoding.h"
#include "io/text.h"

namespace restante::auth {
namespace {

struct Digest {
  std::string_view scheme;
  const EVP_MD* (*algorithm)();
};

// The salt is whatever follows the digest, so the plain schemes are the salted ones with none.
constexpr std::array digests = {
    Digest{"SHA", EVP_sha1},       Digest{"SHA1", EVP_sha1},      Digest{"SSHA", EVP_sha1},
    Digest{"SHA256", EVP_sha256},  Digest{"SSHA256", EVP_sha256}, Digest{"SHA512", EVP_sha512},
    Digest{"SSHA512", EVP_sha512}, Digest{"SMD5", EVP_md5},       Digest{"LDAP-MD5", EVP_md5},
    Digest{"PLAIN-MD5", EVP_md5},  Digest{"MD5", EVP_md5}};

std::unexpected<Error> unreadable(std::string_view scheme) {
  return fail(Errc::unavailable,
              fmt::format("a password hash of the scheme {:?} is malformed or not supported", scheme));
}

bool are_equal(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

Result<bool> matches_crypt(const std::string& password, const std::string& hash) {
  if (hash.empty() || hash.starts_with('!') || hash.starts_with('*')) return false;
  if (hash.starts_with("$argon2")) {
    const int status = argon2_verify(hash.c_str(), password.data(), password.size(),
                                     hash.starts_with("$argon2id$") ? Argon2_id : Argon2_i);
    if (status != ARGON2_OK && status != ARGON2_VERIFY_MISMATCH)
      return fail(Errc::unavailable, argon2_error_message(status));
    return status == ARGON2_OK;
  }
  if (password.size() >= CRYPT_MAX_PASSPHRASE_SIZE) return false;
  const auto scratch = std::make_unique<crypt_data>();
  const char* computed = crypt_rn(password.c_str(), hash.c_str(), scratch.get(), sizeof *scratch);
  if (computed == nullptr) return unreadable("CRYPT");
  return are_equal(computed, hash);
}

Result<bool> matches_digest(const std::string& password, const Digest& digest, std::string_view text) {
  const auto size = static_cast<std::size_t>(EVP_MD_get_size(digest.algorithm()));
  std::optional<std::string> stored = std::string(text.size() / 2, '\0');
  if (text.size() < 2 * size || !codec::from_hex(to_lower(text), *stored)) stored = mime::from_base64(text);
  if (!stored || stored->size() < size) return unreadable(digest.scheme);
  const std::string salted = password + stored->substr(size);
  std::array<unsigned char, EVP_MAX_MD_SIZE> computed{};
  if (EVP_Digest(salted.data(), salted.size(), computed.data(), nullptr, digest.algorithm(), nullptr) != 1)
    return unreadable(digest.scheme);
  return CRYPTO_memcmp(computed.data(), stored->data(), size) == 0;
}

}  // namespace

Result<bool> matches_hash(const std::string& password, std::string_view hash) {
  const std::string label =
      hash.contains('}') && take_prefix(hash, "{") ? to_upper(take_until(hash, '}')) : "CRYPT";
  if (label == "PLAIN" || label == "CLEAR" || label == "CLEARTEXT") return are_equal(password, hash);
  if (label.ends_with("CRYPT") || label.starts_with("ARGON2") || (label == "MD5" && hash.starts_with('$'))) {
    return matches_crypt(password, std::string(hash));
  }
  const auto* const digest = std::ranges::find(digests, label.substr(0, label.find('.')), &Digest::scheme);
  return digest == digests.end() ? unreadable(label) : matches_digest(password, *digest, hash);
}

}  // namespace restante::auth
