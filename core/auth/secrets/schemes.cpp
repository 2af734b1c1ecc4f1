#include "core/auth/secrets/schemes.h"

#include <argon2.h>
#include <crypt.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/md5.h>

#include <array>
#include <memory>

#include "core/codec/bytes.h"
#include "core/mime/transfer_encoding.h"
#include "io/text.h"

namespace restante::auth {
namespace {

std::optional<std::string> from_any_hex(std::string_view text) {
  std::string bytes(text.size() / 2, '\0');
  return codec::from_hex(to_lower(text), bytes) ? std::optional(bytes) : std::nullopt;
}

// Dovecot tells hex from base64 by the length.
std::optional<std::string> decode_at_least(std::string_view text, std::size_t size) {
  std::optional<std::string> bytes = text.size() >= 2 * size ? from_any_hex(text) : std::nullopt;
  if (!bytes) bytes = mime::from_base64(text);
  return bytes && bytes->size() >= size ? bytes : std::nullopt;
}

// Each of these gives null for a malformed text.

Matcher plain_matcher(std::string_view text, Algorithm /*none*/) {
  return [stored = bytes_of(text)](const std::string& password) {
    return are_equal(bytes_of(password), stored);
  };
}

Matcher crypt_matcher(std::string_view text, Algorithm /*none*/) {
  std::string hash(text);
  if (hash.starts_with('!') || hash.starts_with('*')) return [](const std::string&) { return false; };
  if (hash.starts_with("$argon2")) {
    return [hash](const std::string& password) -> Result<bool> {
      const int status = argon2_verify(hash.c_str(), password.data(), password.size(),
                                       hash.starts_with("$argon2id$") ? Argon2_id : Argon2_i);
      if (status != ARGON2_OK && status != ARGON2_VERIFY_MISMATCH)
        return fail(Errc::unavailable, argon2_error_message(status));
      return status == ARGON2_OK;
    };
  }
  // Any two letters are a salt of DES, so a password in the clear would pass for a hash that nothing matches.
  constexpr std::size_t des_characters = 13;
  if (crypt_checksalt(hash.c_str()) == CRYPT_SALT_INVALID ||
      (!hash.starts_with('$') && !hash.starts_with('_') && hash.size() != des_characters))
    return nullptr;
  return [hash](const std::string& password) -> Result<bool> {
    if (password.size() >= CRYPT_MAX_PASSPHRASE_SIZE) return false;
    const auto scratch = std::make_unique<crypt_data>();
    const char* computed = crypt_rn(password.c_str(), hash.c_str(), scratch.get(), sizeof *scratch);
    if (computed == nullptr)
      return fail(Errc::unavailable, "a password hash of the scheme \"CRYPT\" is malformed");
    return are_equal(bytes_of(computed), bytes_of(hash));
  };
}

// The salt is whatever follows the digest, so the plain schemes are the salted ones with none.
Matcher digest_matcher(std::string_view text, Algorithm algorithm) {
  const std::size_t size = size_of(algorithm);
  const std::optional<std::string> stored = decode_at_least(text, size);
  if (!stored) return nullptr;
  return [algorithm, digest = bytes_of(stored->substr(0, size)),
          salt = stored->substr(size)](const std::string& password) -> Result<bool> {
    return are_equal(TRY(digest_of(algorithm, bytes_of(password + salt))), digest);
  };
}

Matcher md5_matcher(std::string_view text, Algorithm algorithm) {
  return text.starts_with('$') ? crypt_matcher(text, nullptr) : digest_matcher(text, algorithm);
}

// "$1$SALT$ROUNDS$HEX".
Matcher pbkdf2_matcher(std::string_view text, Algorithm algorithm) {
  if (!take_prefix(text, "$1$")) return nullptr;
  const Bytes salt = bytes_of(take_until(text, '$'));
  const unsigned rounds = parse_number<unsigned>(take_until(text, '$')).value_or(0);
  const Bytes key = bytes_of(from_any_hex(text).value_or(""));
  if (rounds == 0 || rounds > max_rounds || key.size() != size_of(algorithm)) return nullptr;
  return [=](const std::string& password) -> Result<bool> {
    return are_equal(TRY(stretch(algorithm, password, salt, rounds)), key);
  };
}

Matcher scram_matcher(std::string_view text, Algorithm algorithm) {
  const std::optional<ScramSecret> stored = ScramSecret::parse(text, algorithm);
  if (!stored) return nullptr;
  return [algorithm, secret = *stored](const std::string& password) -> Result<bool> {
    return are_equal(TRY(ScramSecret::derive(password, secret.salt, algorithm)).stored_key,
                     secret.stored_key);
  };
}

// Only OpenSSL's old interface shows the state of a digest in mid-course.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
Bytes md5_state_after(Bytes key, unsigned char pad) {
  key.resize(MD5_CBLOCK);
  for (unsigned char& byte : key) byte ^= pad;
  MD5_CTX state;
  MD5_Init(&state);
  MD5_Update(&state, key.data(), key.size());
  Bytes bytes;
  for (const MD5_LONG word : {state.A, state.B, state.C, state.D}) {
    for (unsigned shift = 0; shift < 32; shift += 8) bytes += static_cast<unsigned char>(word >> shift);
  }
  return bytes;
}
#pragma GCC diagnostic pop

// The two states of an HMAC that has taken its key: the outer, and then the inner.
Matcher cram_matcher(std::string_view text, Algorithm algorithm) {
  const std::optional<std::string> stored = decode_at_least(text, 2 * size_of(algorithm));
  if (!stored) return nullptr;
  return [algorithm, states = bytes_of(*stored)](const std::string& password) -> Result<bool> {
    const Bytes key =
        password.size() > MD5_CBLOCK ? TRY(digest_of(algorithm, bytes_of(password))) : bytes_of(password);
    return are_equal(md5_state_after(key, 0x5c) + md5_state_after(key, 0x36), states);
  };
}

struct Scheme {
  std::string_view name;
  Matcher (*matcher_of)(std::string_view text, Algorithm algorithm);
  Algorithm algorithm = nullptr;
};

constexpr std::array schemes = {Scheme{"PLAIN", plain_matcher},
                                Scheme{"CLEAR", plain_matcher},
                                Scheme{"CLEARTEXT", plain_matcher},
                                Scheme{"CRYPT", crypt_matcher},
                                Scheme{"DES-CRYPT", crypt_matcher},
                                Scheme{"MD5-CRYPT", crypt_matcher},
                                Scheme{"SHA256-CRYPT", crypt_matcher},
                                Scheme{"SHA512-CRYPT", crypt_matcher},
                                Scheme{"BLF-CRYPT", crypt_matcher},
                                Scheme{"ARGON2", crypt_matcher},
                                Scheme{"ARGON2I", crypt_matcher},
                                Scheme{"ARGON2ID", crypt_matcher},
                                Scheme{"SHA", digest_matcher, EVP_sha1},
                                Scheme{"SHA1", digest_matcher, EVP_sha1},
                                Scheme{"SSHA", digest_matcher, EVP_sha1},
                                Scheme{"SHA256", digest_matcher, EVP_sha256},
                                Scheme{"SSHA256", digest_matcher, EVP_sha256},
                                Scheme{"SHA512", digest_matcher, EVP_sha512},
                                Scheme{"SSHA512", digest_matcher, EVP_sha512},
                                Scheme{"SMD5", digest_matcher, EVP_md5},
                                Scheme{"LDAP-MD5", digest_matcher, EVP_md5},
                                Scheme{"PLAIN-MD5", digest_matcher, EVP_md5},
                                Scheme{"MD5", md5_matcher, EVP_md5},
                                Scheme{"PBKDF2", pbkdf2_matcher, EVP_sha1},
                                Scheme{"SCRAM-SHA-1", scram_matcher, EVP_sha1},
                                Scheme{"SCRAM-SHA-256", scram_matcher, EVP_sha256},
                                Scheme{"CRAM-MD5", cram_matcher, EVP_md5},
                                Scheme{"HMAC-MD5", cram_matcher, EVP_md5}};

// A label is a scheme, perhaps with ".HEX" or ".B64" behind it.
const Scheme* scheme_of(std::string_view label) {
  const auto* const found = std::ranges::find(schemes, to_upper(take_until(label, '.')), &Scheme::name);
  const std::string encoding = to_upper(label);
  const bool is_known = encoding.empty() || encoding == "HEX" || encoding == "B64" || encoding == "BASE64";
  return is_known && found != schemes.end() ? found : nullptr;
}

// Digests have an encoding in any case, and find it themselves.
std::optional<std::string> text_under(const std::string& label, const Scheme& scheme, std::string_view text) {
  if (!label.contains('.') || scheme.matcher_of == digest_matcher || scheme.matcher_of == cram_matcher)
    return std::string(text);
  return label.ends_with("HEX") ? from_any_hex(text) : mime::from_base64(text);
}

std::string take_label(std::string_view& hash) {
  return hash.contains('}') && take_prefix(hash, "{") ? to_upper(take_until(hash, '}')) : "CRYPT";
}

std::pair<const Scheme*, std::string> split_hash(std::string_view hash) {
  const std::string label = take_label(hash);
  const Scheme* scheme = scheme_of(label);
  return {scheme, scheme != nullptr ? text_under(label, *scheme, hash).value_or("") : ""};
}

}  // namespace

bool is_scheme(std::string_view label) { return scheme_of(label) != nullptr; }

Result<Matcher> parse_hash(std::string_view hash) {
  if (hash.empty()) return [](const std::string&) { return false; };
  const std::string label = take_label(hash);
  const Scheme* scheme = scheme_of(label);
  if (scheme == nullptr)
    return fail(Errc::unavailable,
                fmt::format("the password scheme {:?} is not supported", label.substr(0, 32)));
  const std::optional<std::string> text = text_under(label, *scheme, hash);
  Matcher matcher = text ? scheme->matcher_of(*text, scheme->algorithm) : nullptr;
  if (!matcher)
    return fail(Errc::unavailable, fmt::format("a password hash of the scheme {:?} is malformed", label));
  return matcher;
}

std::optional<std::string> clear_password_in(std::string_view hash) {
  const auto [scheme, text] = split_hash(hash);
  return scheme != nullptr && scheme->matcher_of == plain_matcher ? std::optional<std::string>(text)
                                                                  : std::nullopt;
}

std::optional<ScramSalt> scram_salt_in(std::string_view hash) {
  const auto [scheme, text] = split_hash(hash);
  if (scheme == nullptr || scheme->name != "SCRAM-SHA-256") return std::nullopt;
  return ScramSecret::parse(text, EVP_sha256).transform([](const ScramSecret& it) { return it.salt; });
}

Result<std::optional<ScramSecret>> scram_secret_in(std::string_view hash, const ScramSalt& salt) {
  const auto [scheme, text] = split_hash(hash);
  if (scheme == nullptr || text.empty()) return std::nullopt;
  if (scheme->name == "SCRAM-SHA-256") return ScramSecret::parse(text, EVP_sha256);
  if (scheme->matcher_of != plain_matcher) return std::nullopt;
  return TRY(ScramSecret::derive(text, salt, EVP_sha256));
}

}  // namespace restante::auth
