#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace restante::chunks {

inline constexpr std::size_t max_chunk_bytes = 4UZ << 20;
inline constexpr unsigned shard_count = 256;
// Below this, hashing is quicker than the trip to another thread and back.
inline constexpr std::size_t worth_offloading = 256UZ << 10;

// The BLAKE3 hash of a chunk's bytes.
struct Address {
  static auto fields(auto& self) { return std::tie(self.bytes); }

  // Suspends for a large `content`.
  static Address of(std::string_view content);
  // Neither suspends. The second is a MAC: only who knows the key and all the parts can compute it.
  static Address hash(std::string_view content);
  static Address keyed(const Address& key, std::initializer_list<std::string_view> parts);

  static std::optional<Address> from_hex(std::string_view hex);
  static std::optional<Address> from_bytes(std::string_view raw);
  std::string hex() const;
  std::string_view view() const { return {bytes.data(), bytes.size()}; }
  std::uint8_t shard() const { return static_cast<std::uint8_t>(bytes.back()); }
  std::uint8_t part() const { return shard() & 0xf; }  // Its last hex digit.

  // In the order of their hex digits, which is also that of a Kv.
  auto operator<=>(const Address& other) const { return view() <=> other.view(); }
  bool operator==(const Address&) const = default;
  Address operator^(const Address& other) const;  // Their distance.

  std::array<char, 32> bytes{};
};

}  // namespace restante::chunks
