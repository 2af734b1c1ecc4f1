#include "io/ip_address.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

#include "io/text.h"

namespace restante {
namespace {
constexpr std::size_t v4_offset = 12;
constexpr unsigned v4_prefix_bits = 96;
constexpr IpAddress any_v4{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};
}  // namespace

std::optional<IpAddress> IpAddress::parse(const std::string& text) {
  IpAddress address = any_v4;
  const bool parsed = ::inet_pton(AF_INET, text.c_str(), &address.bytes[v4_offset]) == 1 ||
                      ::inet_pton(AF_INET6, text.c_str(), address.bytes.data()) == 1;
  return parsed && !text.contains('\0') ? std::optional(address) : std::nullopt;
}

IpAddress IpAddress::from_bytes(std::string_view bytes) {
  IpAddress address = any_v4;
  std::ranges::copy_backward(bytes, address.bytes.end());
  return address;
}

bool IpAddress::is_v4() const { return prefix(v4_prefix_bits) == any_v4; }

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return ::inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes.at(is_v4() ? v4_offset : 0), buffer.data(),
                     buffer.size());
}

IpAddress IpAddress::prefix(unsigned bits) const {
  IpAddress cut = *this;
  for (std::uint8_t& byte : cut.bytes) {
    byte &= static_cast<std::uint8_t>(0xff00 >> std::min(bits, 8U));
    bits -= std::min(bits, 8U);
  }
  return cut;
}

Result<Subnet> Subnet::parse(std::string_view text) {
  const std::string host(text.substr(0, text.find('/')));
  const unsigned most = host.contains(':') ? 128 : 32;
  const auto address = IpAddress::parse(host);
  const auto bits = host == text ? most : parse_number<unsigned>(text.substr(host.size() + 1));
  if (!address || !bits || *bits > most) {
    return fail(Errc::invalid, fmt::format("{:?} is not a network such as 10.0.0.0/8", text));
  }
  return Subnet{*address, 128 - most + *bits};
}

bool Subnet::contains(const std::string& host) const {
  if (bits == 0) return !host.empty();
  const auto address = IpAddress::parse(host);
  return address && address->prefix(bits) == base.prefix(bits);
}

}  // namespace restante
