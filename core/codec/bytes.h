#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace restante::codec {

template <std::size_t Size>
std::string_view view_of(const std::array<char, Size>& bytes) {
  return {bytes.data(), Size};
}

std::string to_hex(std::string_view bytes);  // In lowercase.

// Sixteen hex digits, which sort as the numbers do.
std::string sortable(std::uint64_t number);

std::uint32_t crc32c(std::string_view bytes);

}  // namespace restante::codec
