#include "core/codec/bytes.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <utility>

#include "io/result.h"

namespace restante::codec {

namespace {

constexpr std::string_view digits = "0123456789abcdef";
constexpr std::uint8_t no_digit = 16;
constexpr auto values = [] {
  std::array<std::uint8_t, 256> table{};
  for (std::size_t c = 0; c < table.size(); ++c)
    table[c] = static_cast<std::uint8_t>(std::min<std::size_t>(digits.find(static_cast<char>(c)), no_digit));
  return table;
}();

}  // namespace

std::string to_hex(std::string_view bytes) {
  std::string hex(bytes.size() * 2, '0');
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    hex[2 * i] = digits[static_cast<unsigned char>(bytes[i]) >> 4];
    hex[2 * i + 1] = digits[static_cast<unsigned char>(bytes[i]) & 0xf];
  }
  return hex;
}

bool from_hex(std::string_view hex, std::span<char> bytes) {
  if (hex.size() != 2 * bytes.size()) return false;
  unsigned seen = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const unsigned high = values[static_cast<unsigned char>(hex[2 * i])];
    const unsigned low = values[static_cast<unsigned char>(hex[2 * i + 1])];
    bytes[i] = static_cast<char>(high << 4 | low);
    seen |= high | low;
  }
  return seen < no_digit;
}

std::string sortable(std::uint64_t number, std::size_t width) {
  std::string hex(width, '0');
  for (; number > 0; number >>= 4) hex.at(--width) = digits[number & 0xf];
  return hex;
}

std::uint32_t crc32c(std::string_view bytes, std::uint32_t before) {
  INVARIANT(std::in_range<int>(bytes.size()));
  // ISA-L only reads the buffer, and leaves the inversions to its caller.
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~before);
}

}  // namespace restante::codec
