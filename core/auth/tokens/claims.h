#pragma once

#include "core/auth/options.h"

namespace restante::auth {

enum class ClaimsOf : std::uint8_t { jwt, introspection };

// The user's name in them. Errc::denied, with the reason, unless they are from that issuer, for that audience
// and valid now. An introspection may leave out the issuer and the expiry, which its server vouches for.
Result<std::string> judge_claims(std::string_view json, ClaimsOf origin, const OauthSettings& settings,
                                 WallTime now);

}  // namespace restante::auth
