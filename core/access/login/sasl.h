#pragma once

#include <vector>

#include "core/access/login/sign_in.h"

namespace restante::access {

struct SaslMechanism {
  std::string_view name;
  bool shows_secret = true;
};

// Those to offer. SCRAM also works where it is not among them.
std::vector<SaslMechanism> sasl_mechanisms(const Service& service);

// Sends a challenge and returns the client's response, both as plain bytes. If the client has sent an initial
// response, the first call returns that and sends nothing.
using SaslExchange = std::function<Result<std::string>(std::string_view challenge)>;

// For a protocol that has both in base64, and "*" for a client that gives up. `ask` sends a challenge and
// reads the response.
SaslExchange in_base64(std::optional<std::string> initial, SaslExchange ask);

// Like prove(). `mechanism` is in upper case. Errc::invalid for a malformed response.
Result<auth::Login> prove_by_sasl(const Service& service, const Client& client, std::string_view mechanism,
                                  const SaslExchange& exchange);

}  // namespace restante::access
