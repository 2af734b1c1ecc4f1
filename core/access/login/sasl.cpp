#include "core/access/login/sasl.h"

#include <algorithm>

namespace restante::access {
namespace {

// RFC 4616.
Result<auth::Credentials> exchange_plain(const SaslExchange& exchange) {
  const std::string message = TRY(exchange(""));
  if (std::ranges::count(message, '\0') != 2)
    return fail(Errc::invalid, "Expected three fields with NUL between them");
  std::string_view rest = message;
  auth::Credentials credentials;
  credentials.acting_for = take_until(rest, '\0');
  credentials.name = take_until(rest, '\0');
  credentials.password = rest;
  return credentials;
}

Result<auth::Credentials> exchange_login(const SaslExchange& exchange) {
  auth::Credentials credentials;
  credentials.name = TRY(exchange("Username:"));
  credentials.password = TRY(exchange("Password:"));
  return credentials;
}

}  // namespace

Result<auth::Credentials> exchange_credentials(const Service& service, const Client& client,
                                               std::string_view mechanism, const SaslExchange& exchange) {
  if (std::ranges::count(sasl_mechanisms, mechanism) == 0)
    return refuse(Refusal::unknown_mechanism, "The mechanisms are PLAIN and LOGIN");
  TRY(check_privacy(service, client));
  return mechanism == "PLAIN" ? exchange_plain(exchange) : exchange_login(exchange);
}

Result<std::unique_ptr<Login>> sign_in_by_sasl(const Service& service, const Client& client,
                                               std::string_view mechanism, const SaslExchange& exchange) {
  return sign_in(service, client, TRY(exchange_credentials(service, client, mechanism, exchange)));
}

}  // namespace restante::access
