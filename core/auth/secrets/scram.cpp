#include "core/auth/secrets/scram.h"

#include <openssl/evp.h>

#include <functional>

#include "core/mime/transfer_encoding.h"
#include "io/text.h"

namespace restante::auth {

std::optional<ScramSecret> ScramSecret::parse(std::string_view text, Algorithm algorithm) {
  const auto take_bytes = [&] { return mime::from_base64(take_until(text, ',')).value_or(""); };
  ScramSecret secret;
  secret.salt.rounds = parse_number<unsigned>(take_until(text, ',')).value_or(0);
  secret.salt.bytes = take_bytes();
  secret.stored_key = bytes_of(take_bytes());
  secret.server_key = bytes_of(take_bytes());
  const bool is_sound = secret.salt.rounds > 0 && secret.salt.rounds <= max_rounds &&
                        !secret.salt.bytes.empty() && secret.stored_key.size() == size_of(algorithm) &&
                        secret.server_key.size() == size_of(algorithm);
  return is_sound ? std::optional(secret) : std::nullopt;
}

Result<ScramSecret> ScramSecret::derive(const std::string& password, const ScramSalt& salt,
                                        Algorithm algorithm) {
  const Bytes salted = TRY(stretch(algorithm, password, bytes_of(salt.bytes), salt.rounds));
  ScramSecret secret{salt};
  secret.stored_key = TRY(digest_of(algorithm, TRY(hmac_of(algorithm, salted, "Client Key"))));
  secret.server_key = TRY(hmac_of(algorithm, salted, "Server Key"));
  return secret;
}

Result<std::string> ScramSecret::countersign(std::string_view auth_message,
                                             std::string_view client_proof) const {
  Bytes client_key = TRY(hmac_of(EVP_sha256, stored_key, auth_message));
  if (client_proof.size() != client_key.size()) return fail(Errc::denied, "the proof is malformed");
  std::ranges::transform(client_key, bytes_of(client_proof), client_key.begin(),
                         std::bit_xor<unsigned char>());
  if (!are_equal(TRY(digest_of(EVP_sha256, client_key)), stored_key))
    return fail(Errc::denied, "the password is wrong");
  const Bytes signature = TRY(hmac_of(EVP_sha256, server_key, auth_message));
  return std::string(signature.begin(), signature.end());
}

}  // namespace restante::auth
