#pragma once

#include <array>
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

std::uint32_t crc32c(std::string_view bytes);

}  // namespace restante::codec
