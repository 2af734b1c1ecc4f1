#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace restante::chunks {

inline constexpr std::size_t max_chunk_bytes = 4UZ << 20;

// The BLAKE3 hash of a chunk's bytes.
struct Address {
  static auto fields(auto& self) { return std::tie(self.bytes); }

  // Suspends for a large `content`.
  static Address of(std::string_view content);

  static std::optional<Address> from_hex(std::string_view hex);
  std::string hex() const;
  std::uint8_t part() const { return static_cast<std::uint8_t>(bytes.back() & 0xf); }  // Its last hex digit.
  auto operator<=>(const Address&) const = default;

  std::array<char, 32> bytes{};
};

}  // namespace restante::chunks
