#include "core/auth/secrets/digests.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

namespace restante::auth {

bool are_equal(const Bytes& a, const Bytes& b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::size_t size_of(Algorithm algorithm) { return static_cast<std::size_t>(EVP_MD_get_size(algorithm())); }

Result<Bytes> hmac_of(Algorithm algorithm, const Bytes& key, std::string_view text) {
  const Bytes message = bytes_of(text);
  Bytes code(size_of(algorithm), 0);
  if (HMAC(algorithm(), key.data(), static_cast<int>(key.size()), message.data(), message.size(), code.data(),
           nullptr) == nullptr)
    return fail(Errc::unavailable, "OpenSSL refuses the HMAC");
  return code;
}

Result<Bytes> digest_of(Algorithm algorithm, const Bytes& bytes) {
  Bytes digest(size_of(algorithm), 0);
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, algorithm(), nullptr) != 1)
    return fail(Errc::unavailable, "OpenSSL refuses the digest");
  return digest;
}

Result<Bytes> stretch(Algorithm algorithm, const std::string& password, const Bytes& salt, unsigned rounds) {
  Bytes key(size_of(algorithm), 0);
  if (PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()), salt.data(),
                        static_cast<int>(salt.size()), static_cast<int>(rounds), algorithm(),
                        static_cast<int>(key.size()), key.data()) != 1)
    return fail(Errc::unavailable, "OpenSSL refuses PBKDF2");
  return key;
}

}  // namespace restante::auth
