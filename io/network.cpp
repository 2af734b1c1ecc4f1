#include "io/network.h"

#include <fmt/core.h>

#include "io/text.h"

namespace restante {

Result<Endpoint> Endpoint::parse(std::string_view text) {
  constexpr std::string_view unix_scheme = "unix:";
  if (text.starts_with(unix_scheme) && text != unix_scheme) {
    return Endpoint{.path = std::string(text.substr(unix_scheme.size()))};
  }
  if (text.contains('/')) return Endpoint{.path = std::string(text)};

  const std::size_t colon = text.rfind(':');
  const bool has_host = colon != std::string_view::npos;
  std::string_view host = has_host ? text.substr(0, colon) : "127.0.0.1";
  const auto port = parse_number<std::uint16_t>(has_host ? text.substr(colon + 1) : text);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (!port || host.empty() || (host.contains(':') && !bracketed)) {
    return fail(Errc::invalid,
                fmt::format("'{}' is not an address: write HOST:PORT, [IPV6]:PORT or unix:PATH", text));
  }
  return Endpoint{.host = std::string(host), .port = *port};
}

bool Endpoint::is_local() const {
  if (is_unix() || host == "::1") return true;
  constexpr std::string_view mapped = "::ffff:";
  const std::string_view ipv4 = std::string_view(host).substr(host.starts_with(mapped) ? mapped.size() : 0);
  // A host name can begin with "127." too, and lead anywhere.
  return ipv4.starts_with("127.") && ipv4.find_first_not_of("0123456789.") == std::string_view::npos;
}

std::string Endpoint::text() const {
  if (is_unix()) return "unix:" + path;
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace restante
