#include "core/codec/bytes.h"

#include <fmt/core.h>
#include <isa-l/crc.h>

#include <utility>

#include "io/result.h"

namespace restante::codec {

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  hex.reserve(bytes.size() * 2);
  for (const char byte : bytes) {
    hex += digits[static_cast<unsigned char>(byte) >> 4];
    hex += digits[static_cast<unsigned char>(byte) & 0xf];
  }
  return hex;
}

std::string sortable(std::uint64_t number) { return fmt::format("{:016x}", number); }

std::uint32_t crc32c(std::string_view bytes) {
  INVARIANT(std::in_range<int>(bytes.size()));
  // ISA-L only reads the buffer, and leaves the inversions to its caller.
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U);
}

}  // namespace restante::codec
