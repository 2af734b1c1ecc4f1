#include "core/wire/proxy.h"

#include "io/ip_address.h"
#include "io/text.h"

namespace restante::wire {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t max_line_bytes = 105;
constexpr std::string_view signature = "\r\n\r\n\0\r\nQUIT\n"sv;
constexpr char local_command = 0x20;
constexpr char proxy_command = 0x21;
constexpr char tcp4 = 0x11;
constexpr char tcp6 = 0x21;
constexpr char tls_option = 0x20;

std::unexpected<Error> malformed() { return fail(Errc::invalid, "expected a PROXY header"); }

std::uint16_t big_endian(std::string_view bytes) {
  return static_cast<std::uint16_t>(static_cast<std::uint8_t>(bytes.at(0)) << 8 |
                                    static_cast<std::uint8_t>(bytes.at(1)));
}

Result<ProxyHeader> parse_line(std::string_view line) {
  if (take_until(line, ' ') != "PROXY") return malformed();
  const std::string_view family = take_until(line, ' ');
  if (family == "UNKNOWN") return ProxyHeader();
  const auto source = IpAddress::parse(std::string(take_until(line, ' ')));
  const auto destination = IpAddress::parse(std::string(take_until(line, ' ')));
  const auto port = parse_number<std::uint16_t>(take_until(line, ' '));
  if ((family != "TCP4" && family != "TCP6") || !source || !destination || !port ||
      !parse_number<std::uint16_t>(line)) {
    return malformed();
  }
  return ProxyHeader{Endpoint{source->text(), *port}};
}

Result<ProxyHeader> parse_block(std::string_view block, std::size_t address_bytes) {
  if (block.size() < 2 * address_bytes + 4) return malformed();
  ProxyHeader header{Endpoint{IpAddress::from_bytes(block.substr(0, address_bytes)).text(),
                              big_endian(block.substr(2 * address_bytes))}};
  for (block.remove_prefix(2 * address_bytes + 4); !block.empty();) {
    if (block.size() < 3 || block.size() - 3 < big_endian(block.substr(1))) return malformed();
    const std::string_view value = block.substr(3, big_endian(block.substr(1)));
    if (block.front() == tls_option && !value.empty()) header.has_tls = (value.front() & 1) != 0;
    block.remove_prefix(3 + value.size());
  }
  return header;
}

}  // namespace

Result<ProxyHeader> read_proxy_header(StreamReader& input) {
  const char first = TRY(input.peek()).front();
  if (first == 'P') return parse_line(TRY(input.line(max_line_bytes)));
  if (first != signature.front()) return malformed();
  const std::string start = TRY(input.exactly(16));
  if (!start.starts_with(signature) || (start[12] != local_command && start[12] != proxy_command))
    return malformed();
  const std::string block = TRY(input.exactly(big_endian(start.substr(14))));
  if (start[12] == local_command || (start[13] != tcp4 && start[13] != tcp6)) return ProxyHeader();
  return parse_block(block, start[13] == tcp4 ? 4 : 16);
}

}  // namespace restante::wire
