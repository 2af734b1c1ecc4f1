#include "core/auth/tokens/claims.h"

#include <nlohmann/json.hpp>

namespace restante::auth {
namespace {

constexpr double allowed_skew_seconds = 60;  // A new token must work although its issuer's clock is ahead.

std::unexpected<Error> bad_token(const std::string& why) { return fail(Errc::denied, "the token " + why); }

Result<void> check_validity(nlohmann::json& claims, bool needs_expiry, WallTime now) {
  const double seconds = std::chrono::duration<double>(now.time_since_epoch()).count();
  const nlohmann::json& expiry = claims["exp"];
  if (!expiry.is_number() && (needs_expiry || !expiry.is_null())) return bad_token("has no expiry");
  if (expiry.is_number() && expiry.get<double>() <= seconds) return bad_token("has expired");
  const nlohmann::json& start = claims["nbf"];
  if (!start.is_null() && (!start.is_number() || start.get<double>() > seconds + allowed_skew_seconds))
    return bad_token("is not valid yet");
  return {};
}

}  // namespace

Result<std::string> judge_claims(std::string_view json, ClaimsOf origin, const OauthSettings& settings,
                                 WallTime now) {
  auto claims = nlohmann::json::parse(json, nullptr, false);
  const bool is_jwt = origin == ClaimsOf::jwt;
  if (!is_jwt && (!claims.is_object() || !claims["active"].is_boolean()))
    return fail(Errc::unavailable, "the answer to an introspection does not say whether the token is active");
  if (!claims.is_object()) return bad_token("has no claims");
  if (!is_jwt && claims["active"] == false) return bad_token("is not active");
  if (claims["iss"] != settings.issuer && (is_jwt || !claims["iss"].is_null()))
    return bad_token("is from another issuer");
  // One that is no array iterates over itself.
  const nlohmann::json& audiences = claims["aud"];
  const auto is_ours = [&](const nlohmann::json& it) { return it == settings.audience; };
  if (audiences.is_object() || std::none_of(audiences.begin(), audiences.end(), is_ours))
    return bad_token("is for another audience");
  TRY(check_validity(claims, is_jwt, now));
  if (!claims[settings.name_claim].is_string()) return bad_token("has no " + settings.name_claim);
  // Some providers let their users enter any address.
  const nlohmann::json& is_verified = claims["email_verified"];
  if (settings.name_claim == "email" && (is_verified == false || is_verified == "false"))
    return bad_token("has an address that is not verified");
  return claims[settings.name_claim].get<std::string>();
}

}  // namespace restante::auth
