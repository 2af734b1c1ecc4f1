#include "core/access/login/sasl.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/mime/transfer_encoding.h"

namespace restante::access {
namespace {

using Kind = auth::Credentials::Kind;

struct Dialogue {
  Result<auth::Login> prove(const auth::Credentials& credentials) const {
    return access::prove(service, client, credentials);
  }

  const Service& service;
  const Client& client;
  const SaslExchange& exchange;
};

std::unexpected<Error> malformed_response() { return fail(Errc::invalid, "The response is malformed"); }

// RFC 4616.
Result<auth::Login> run_plain(const Dialogue& dialogue) {
  const std::string message = TRY(dialogue.exchange(""));
  if (std::ranges::count(message, '\0') != 2)
    return fail(Errc::invalid, "Expected three fields with NUL between them");
  std::string_view rest = message;
  auth::Credentials credentials;
  credentials.acting_for = take_until(rest, '\0');
  credentials.name = take_until(rest, '\0');
  credentials.secret = rest;
  return dialogue.prove(credentials);
}

Result<auth::Login> run_login(const Dialogue& dialogue) {
  auth::Credentials credentials;
  credentials.name = TRY(dialogue.exchange("Username:"));
  credentials.secret = TRY(dialogue.exchange("Password:"));
  return dialogue.prove(credentials);
}

// The next of the attributes "x=value,", which must be that one.
Result<std::string_view> take_attribute(std::string_view& message, std::string_view start) {
  if (!message.starts_with(start)) return malformed_response();
  return take_until(message, ',').substr(start.size());
}

// RFC 5801's header. Returns whom the client wants to act for. We offer no channel binding.
Result<std::string> take_gs2_header(std::string_view& message) {
  if (!take_prefix(message, "n,") && !take_prefix(message, "y,")) return malformed_response();
  if (take_prefix(message, ",")) return "";
  return unescape_hex(TRY(take_attribute(message, "a=")), '=');
}

Result<void> take_client_final(std::string_view message, std::string_view header, std::string_view nonce,
                               auth::Credentials& credentials) {
  std::string_view rest = message;
  const std::size_t proof = message.rfind(",p=");
  if (TRY(take_attribute(rest, "c=")) != mime::to_base64(header) ||
      TRY(take_attribute(rest, "r=")) != nonce || proof == std::string_view::npos)
    return malformed_response();
  credentials.secret = mime::from_base64(message.substr(proof + 3)).value_or("");
  credentials.auth_message += message.substr(0, proof);
  return {};
}

// RFC 5802 and RFC 7677.
Result<auth::Login> run_scram(const Dialogue& dialogue) {
  const std::string client_first = TRY(dialogue.exchange(""));
  std::string_view rest = client_first;
  auth::Credentials credentials{.kind = Kind::scram};
  credentials.acting_for = TRY(take_gs2_header(rest));
  const std::string_view bare = rest;
  const std::string header = client_first.substr(0, client_first.size() - bare.size());
  credentials.name = unescape_hex(TRY(take_attribute(rest, "n=")), '=');
  std::string nonce(TRY(take_attribute(rest, "r=")));
  nonce += mime::to_base64(dialogue.service.mail.ports().random.bytes(18));

  const auth::ScramSalt salt = TRY(scram_salt_of(dialogue.service, dialogue.client, credentials));
  const std::string server_first =
      fmt::format("r={},s={},i={}", nonce, mime::to_base64(salt.bytes), salt.rounds);
  credentials.auth_message = fmt::format("{},{},", bare, server_first);
  const Result<std::string> client_final = dialogue.exchange(server_first);
  const Result<void> taken = client_final ? take_client_final(*client_final, header, nonce, credentials)
                                          : without_value(client_final);
  // The salt has cost a query, so a client that breaks off counts as one whose proof is wrong.
  Result<auth::Login> login = dialogue.prove(credentials);
  TRY(taken);
  if (login) TRY(dialogue.exchange("v=" + mime::to_base64(login->server_signature)));
  return login;
}

// Pairs "key=value" with ^A between them. A refusal comes as a challenge, which has the client renew its
// token.
Result<auth::Login> prove_by_token(const Dialogue& dialogue, std::string acting_for, std::string_view pairs,
                                   std::string_view refusal) {
  auth::Credentials credentials{.acting_for = std::move(acting_for), .kind = Kind::token};
  while (!pairs.empty()) {
    std::string_view pair = take_until(pairs, '\1');
    if (take_prefix(pair, "auth=Bearer ")) credentials.secret = trim(pair);
    if (take_prefix(pair, "user=") && credentials.acting_for.empty()) credentials.acting_for = pair;
  }
  Result<auth::Login> login = dialogue.prove(credentials);
  if (refused_as(login, Refusal::wrong_password)) TRY(dialogue.exchange(refusal));
  return login;
}

// RFC 7628.
Result<auth::Login> run_oauthbearer(const Dialogue& dialogue) {
  const std::string message = TRY(dialogue.exchange(""));
  std::string_view rest = message;
  std::string acting_for = TRY(take_gs2_header(rest));
  return prove_by_token(dialogue, std::move(acting_for), rest, R"({"status":"invalid_token"})");
}

Result<auth::Login> run_xoauth2(const Dialogue& dialogue) {
  return prove_by_token(dialogue, "", TRY(dialogue.exchange("")), R"({"status":"401","schemes":"bearer"})");
}

}  // namespace

std::vector<SaslMechanism> sasl_mechanisms(const Service& service) {
  std::vector<SaslMechanism> offered{{"PLAIN"}, {"LOGIN"}};
  if (service.users.options().offers_scram) offered.push_back({"SCRAM-SHA-256", false});
  if (service.users.options().oauth.is_enabled())
    offered.insert(offered.end(), {{"OAUTHBEARER"}, {"XOAUTH2"}});
  return offered;
}

SaslExchange in_base64(std::optional<std::string> initial, SaslExchange ask) {
  return [initial = std::move(initial),
          ask = std::move(ask)](std::string_view challenge) mutable -> Result<std::string> {
    const std::string response = initial ? *initial : TRY(ask(mime::to_base64(challenge)));
    initial.reset();
    if (response == "*") return fail(Errc::invalid, "Cancelled");
    const std::optional<std::string> decoded = mime::from_base64(response == "=" ? "" : response);
    if (!decoded) return fail(Errc::invalid, "Expected base64");
    return *decoded;
  };
}

Result<auth::Login> prove_by_sasl(const Service& service, const Client& client, std::string_view mechanism,
                                  const SaslExchange& exchange) {
  std::map<std::string_view, Result<auth::Login> (*)(const Dialogue&)> known{
      {"PLAIN", run_plain}, {"LOGIN", run_login}, {"SCRAM-SHA-256", run_scram}};
  if (service.users.options().oauth.is_enabled())
    known.insert({{"OAUTHBEARER", run_oauthbearer}, {"XOAUTH2", run_xoauth2}});
  if (!known.contains(mechanism))
    return refuse(Refusal::unknown_mechanism, "There is no such mechanism here");
  TRY(check_privacy(service, client));
  return known.at(mechanism)({service, client, exchange});
}

}  // namespace restante::access
