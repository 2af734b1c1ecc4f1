#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/result.h"

namespace restante {

// IPv4 addresses are kept in their mapped form, ::ffff:a.b.c.d.
struct IpAddress {
  static std::optional<IpAddress> parse(const std::string& text);
  static IpAddress from_bytes(std::string_view bytes);  // 4 or 16, in network order.
  bool operator==(const IpAddress&) const = default;

  bool is_v4() const;
  std::string text() const;
  IpAddress prefix(unsigned bits) const;  // Of the 128.

  std::array<std::uint8_t, 16> bytes{};
};

struct Subnet {
  static Result<Subnet> parse(std::string_view text);  // ADDRESS or ADDRESS/BITS.
  bool contains(const std::string& host) const;

  IpAddress base;
  unsigned bits = 128;
};

}  // namespace restante
