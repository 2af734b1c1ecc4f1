#include "core/auth/tokens/jwt.h"

#include <cjose/cjose.h>
#include <nlohmann/json.hpp>
#include <openssl/err.h>

#include <memory>
#include <span>

namespace restante::auth {
namespace {

constexpr std::size_t max_keys = 64;

// A token names its own algorithm. So neither "none" may count, nor an HMAC, whose key would be a public one.
std::string_view key_type_for(std::string_view algorithm) {
  const std::string_view bits = algorithm.substr(std::min(algorithm.size(), 2UZ));
  if (bits != "256" && bits != "384" && bits != "512") return "";
  if (algorithm.starts_with("RS") || algorithm.starts_with("PS")) return "RSA";
  return algorithm.starts_with("ES") ? "EC" : "";
}

bool is_signed_with(cjose_jws_t* token, const std::string& key_json) {
  const std::unique_ptr<cjose_jwk_t, decltype(&cjose_jwk_release)> key(
      cjose_jwk_import(key_json.data(), key_json.size(), nullptr), cjose_jwk_release);
  const bool is_signed = key && cjose_jws_verify(token, key.get(), nullptr);
  ERR_clear_error();  // Or the thread's next user of OpenSSL would take it for its own.
  return is_signed;
}

}  // namespace

Result<KeySet> KeySet::parse(std::string_view json) {
  const auto all = nlohmann::json::parse(json, nullptr, false);
  if (all.is_discarded()) return fail(Errc::unavailable, "they are not in valid JSON");
  KeySet set;
  const bool has_keys = all.contains("keys") && all["keys"].is_array();
  for (std::size_t i = 0; has_keys && i < all["keys"].size(); ++i) {
    const nlohmann::json& key = all["keys"][i];
    // Only the public numbers go to the library.
    std::map<std::string, std::string> parts;
    for (const char* name : {"kty", "kid", "use", "n", "e", "crv", "x", "y"}) {
      if (key.contains(name) && key[name].is_string()) parts[name] = key[name];
    }
    const std::string text = nlohmann::json(parts).dump();
    if ((parts["kty"] == "RSA" || parts["kty"] == "EC") && parts["use"] != "enc")
      set.keys_.push_back({parts["kid"], parts["kty"], text});
  }
  if (set.keys_.empty() || set.keys_.size() > max_keys)
    return fail(Errc::unavailable, "expected a JSON Web Key Set with 1 to 64 keys for RSA or ECDSA");
  return set;
}

Result<std::string> KeySet::open(std::string_view token) const {
  const std::unique_ptr<cjose_jws_t, decltype(&cjose_jws_release)> signed_token(
      cjose_jws_import(token.data(), token.size(), nullptr), cjose_jws_release);
  if (!signed_token) return fail(Errc::denied, "the token is no signed JWT");
  const auto header = [&](const char* name) -> std::string_view {
    const char* value = cjose_header_get(cjose_jws_get_protected(signed_token.get()), name, nullptr);
    return value != nullptr ? value : "";
  };
  const std::string_view type = key_type_for(header("alg"));
  if (type.empty()) return fail(Errc::denied, "the token is not signed with RSA or ECDSA");
  const auto has_signed = [&](const Key& key) {
    return key.type == type && (header("kid").empty() || key.id.empty() || key.id == header("kid")) &&
           is_signed_with(signed_token.get(), key.json);
  };
  if (std::ranges::none_of(keys_, has_signed))
    return fail(Errc::not_found, "no known key has signed the token");
  std::uint8_t* bytes = nullptr;
  std::size_t size = 0;
  if (!cjose_jws_get_plaintext(signed_token.get(), &bytes, &size, nullptr))
    return fail(Errc::denied, "the token has no claims");
  const std::span claims(bytes, size);
  return std::string(claims.begin(), claims.end());
}

}  // namespace restante::auth
