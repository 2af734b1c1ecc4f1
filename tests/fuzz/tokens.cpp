// The input is a key set, a token, the claims of one and a URL, each on a line. A stored SCRAM secret is
// among the hashes of users.cpp, and the messages of SASL come through sessions.cpp.

#include "core/auth/tokens/claims.h"
#include "core/auth/tokens/jwt.h"
#include "io/text.h"
#include "tests/fuzz/targets.h"

namespace restante::fuzz {

Result<void> tokens(std::string_view input) {
  const Result<auth::KeySet> keys = auth::KeySet::parse(take_until(input, '\n'));
  const std::string_view token = take_until(input, '\n');
  if (keys && keys->open(token) && token.ends_with('.'))
    return fail(Errc::corrupt, "an unsigned token is opened");

  const std::string_view claims = take_until(input, '\n');
  for (const auth::ClaimsOf origin : {auth::ClaimsOf::jwt, auth::ClaimsOf::introspection}) {
    const bool may_be_ours = claims.contains("mail-store") || claims.contains('\\');
    if (judge_claims(claims, origin, {.issuer = "idp", .audience = "mail-store"}, WallTime()) && !may_be_ours)
      return fail(Errc::corrupt, "a token for another audience is taken");
  }

  const Result<wire::HttpUrl> url = wire::HttpUrl::parse(input);
  if (url && std::ranges::any_of(url->authority + url->target, is_space))
    return fail(Errc::corrupt, "a URL would break its request");
  return {};
}

}  // namespace restante::fuzz
