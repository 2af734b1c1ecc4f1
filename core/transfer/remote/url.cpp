#include "core/transfer/remote/url.h"

#include <fmt/core.h>

#include "core/wire/http.h"
#include "io/ip_address.h"
#include "io/text.h"

namespace restante::transfer::remote {
namespace {

constexpr std::uint16_t imap_port = 143;
constexpr std::uint16_t imaps_port = 993;

std::unexpected<Error> malformed(std::string_view why) {
  return fail(Errc::invalid,
              fmt::format("{}: write imap://USER@HOST[:PORT] or imaps://USER@HOST[:PORT]", why));
}

bool is_host_char(char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '-' || c == '_'; }

Result<Endpoint> parse_server(std::string_view text, std::uint16_t usual_port) {
  if (text.ends_with('/')) text.remove_suffix(1);
  if (text.contains('/')) return malformed("the URL names a folder, and an import takes the whole account");
  const bool has_port = text.contains(':') && !text.ends_with(']');
  const auto server = Endpoint::parse(has_port ? std::string(text) : fmt::format("{}:{}", text, usual_port));
  if (!server || server->is_unix() || server->port == 0 ||
      !(std::ranges::all_of(server->host, is_host_char) || IpAddress::parse(server->host)))
    return malformed("the URL has no valid host and port");
  return server;
}

}  // namespace

Result<Url> Url::parse(std::string_view text) {
  const bool is_imaps = take_prefix(text, "imaps://");
  if (!is_imaps && !take_prefix(text, "imap://")) return malformed("the URL is not one of IMAP");
  // The last, since few people encode the one in a name such as kim@example.org.
  const std::size_t at = text.rfind('@');
  if (at == std::string_view::npos || at == 0) return malformed("the URL names no user");
  if (text.substr(0, at).contains(':')) {
    return fail(Errc::invalid,
                "the URL must not hold a password, since other users can see a command line: give it on "
                "standard input");
  }
  std::string user = unescape_hex(text.substr(0, at), '%');
  if (std::ranges::any_of(user, is_control)) return malformed("the user's name holds a control character");
  Endpoint server = TRY(parse_server(text.substr(at + 1), is_imaps ? imaps_port : imap_port));
  return Url{is_imaps, std::move(user), std::move(server)};
}

// "localhost" gets the trust of loopback, so no resolver has a say in where it leads.
Endpoint Url::address() const {
  return equals_ignoring_case(server.host, "localhost") ? Endpoint{.host = "127.0.0.1", .port = server.port}
                                                        : server;
}

std::string Url::text() const {
  return fmt::format("{}://{}@{}", is_imaps ? "imaps" : "imap", wire::percent_encoded(user),
                     server.port == 0 ? server.host : server.text());
}

std::string Url::of_folder(std::string_view name) const {
  std::string url = text() + '/';
  for (const char c : name) {
    const std::string_view one(&c, 1);
    url += is_control(c) || !is_ascii(c) || c == '%' ? wire::percent_encoded(one) : std::string(one);
  }
  return url;
}

}  // namespace restante::transfer::remote
