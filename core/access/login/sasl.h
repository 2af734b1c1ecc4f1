#pragma once

#include <array>

#include "core/access/login/sign_in.h"

namespace restante::access {

inline constexpr std::array<std::string_view, 2> sasl_mechanisms = {"PLAIN", "LOGIN"};

// Sends a challenge and returns the client's response, both as plain bytes. If the client has sent an initial
// response, the first call returns that and sends nothing.
using SaslExchange = std::function<Result<std::string>(std::string_view challenge)>;

// `mechanism` is in upper case. Errc::invalid for a malformed response.
Result<auth::Credentials> exchange_credentials(const Service& service, const Client& client,
                                               std::string_view mechanism, const SaslExchange& exchange);

// That, and then sign_in().
Result<std::unique_ptr<Login>> sign_in_by_sasl(const Service& service, const Client& client,
                                               std::string_view mechanism, const SaslExchange& exchange);

}  // namespace restante::access
