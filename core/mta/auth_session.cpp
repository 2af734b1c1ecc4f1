#include <fmt/format.h>

#include "core/access/login/sasl.h"
#include "core/codec/bytes.h"
#include "core/mime/transfer_encoding.h"
#include "core/mta/sessions.h"
#include "core/wire/connection.h"
#include "io/text.h"

namespace restante::mta {
namespace {

constexpr std::size_t max_auth_line_bytes = 16UZ << 10;

struct AuthRequest {
  static AuthRequest parse(std::string_view fields) {
    AuthRequest request;
    request.id = take_until(fields, '\t');
    request.mechanism = to_upper(take_until(fields, '\t'));
    // The response is the last that counts, since the client of the MTA has chosen its bytes.
    while (!fields.empty() && !request.response) {
      std::string_view value = take_until(fields, '\t');
      const std::string_view name = take_until(value, '=');
      if (name == "service") request.client.service = to_lower(value);
      if (name == "rip" && IpAddress::parse(std::string(value)))
        request.client.address = {std::string(value)};
      if (name == "resp") request.response = value;
    }
    if (request.response == "") request.response.reset();
    return request;
  }

  std::string id;
  std::string mechanism;
  // Whether a password needs TLS is the MTA's business.
  access::Client client{.address = {.path = "mta"}, .is_private = true, .service = "smtp"};
  std::optional<std::string> response;
};

// MTAs have one request under way at a time.
class AuthSession {
 public:
  AuthSession(const access::Service& service, std::unique_ptr<Stream> stream)
      : service_(service), connection_(std::move(stream), patience) {}

  void run() {
    (void)take_requests();
    (void)connection_.flush();
  }

 private:
  Result<void> take_requests() {
    // Exim takes a socket without MECH before SPID for the wrong one.
    std::string greeting = "VERSION\t1\t2\n";
    for (const access::SaslMechanism& it : sasl_mechanisms(service_))
      greeting += fmt::format("MECH\t{}\t{}\n", it.name, it.shows_secret ? "plaintext" : "mutual-auth");
    TRY(connection_.send(fmt::format("{}SPID\t1\nCUID\t1\nCOOKIE\t{}\nDONE\n", greeting,
                                     codec::to_hex(service_.mail.ports().random.bytes(16)))));
    while (!is_cancelled()) {
      const std::string line = TRY(next_line());
      std::string_view fields = line;
      const std::string_view verb = take_until(fields, '\t');
      if (verb == "VERSION" && take_until(fields, '\t') != "1") break;
      if (verb == "AUTH") TRY(answer(AuthRequest::parse(fields)));
    }
    return {};
  }

  Result<std::string> next_line() {
    if (unread_) return *std::exchange(unread_, std::nullopt);
    return connection_.input().line(max_auth_line_bytes);
  }

  Result<void> answer(AuthRequest request) {
    if (!parse_number<std::uint32_t>(request.id)) return fail(Errc::invalid);
    const Result<std::string> user = authenticate(request);
    if (user) return connection_.send(fmt::format("OK\t{}\tuser={}\n", request.id, *user));
    if (unread_) return {};
    if (failed_with(user, Errc::invalid) || refused_as(user, Refusal::wrong_password) ||
        refused_as(user, Refusal::unknown_mechanism))
      return connection_.send(fmt::format("FAIL\t{}\n", request.id));
    // Postfix and Exim call the password wrong after any FAIL. A hang-up is the only temporary failure they
    // know.
    service_.mail.ports().log.warn("mta_auth_failed", {{"error", user.error().message}});
    return without_value(user);
  }

  Result<std::string> authenticate(AuthRequest& request) {
    const auto exchange = [&](std::string_view challenge) -> Result<std::string> {
      const std::optional<std::string> decoded =
          mime::from_base64(request.response ? *std::exchange(request.response, std::nullopt)
                                             : TRY(ask(request.id, challenge)));
      return decoded ? Result<std::string>(*decoded) : fail(Errc::invalid, "Expected base64");
    };
    return vouch_for(service_, request.client,
                     TRY(prove_by_sasl(service_, request.client, request.mechanism, exchange)));
  }

  // If its client gives up, Postfix says nothing of that, and goes on with the next request.
  Result<std::string> ask(const std::string& id, std::string_view challenge) {
    TRY(connection_.send(fmt::format("CONT\t{}\t{}\n", id, mime::to_base64(challenge))));
    std::string line = TRY(next_line());
    if (const std::string start = "CONT\t" + id + '\t'; line.starts_with(start))
      return line.substr(start.size());
    unread_ = std::move(line);
    return fail(Errc::cancelled);
  }

  const access::Service& service_;
  wire::Connection connection_;
  std::optional<std::string> unread_;
};

}  // namespace

void serve_auth(const access::Service& service, std::unique_ptr<Stream> stream) {
  AuthSession(service, std::move(stream)).run();
}

}  // namespace restante::mta
