#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace restante::codec {

template <std::size_t Size>
std::string_view view_of(const std::array<char, Size>& bytes) {
  return {bytes.data(), Size};
}

std::string to_hex(std::string_view bytes);  // In lowercase.
// False unless `hex` is what to_hex() makes of that many bytes.
bool from_hex(std::string_view hex, std::span<char> bytes);

// Hex digits of a fixed width, which sort as the numbers do.
std::string sortable(std::uint64_t number, std::size_t width = 16);

// `before` is the checksum of the bytes that came first.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t before = 0);

// Unsigned LEB128, in its shortest form.
inline void put_varint(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

inline void put_counted(std::string& out, std::string_view bytes) {
  put_varint(out, bytes.size());
  out += bytes;
}

// Little-endian.
template <std::unsigned_integral T>
void put_fixed(std::string& out, T number) {
  for (std::size_t i = 0; i < sizeof number; ++i) out += static_cast<char>(number >> 8 * i);
}

}  // namespace restante::codec
