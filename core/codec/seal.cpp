#include "core/codec/seal.h"

#include "core/codec/bytes.h"
#include "core/codec/record.h"

namespace restante::codec {
namespace {

constexpr char seal_tag = '~';
constexpr std::size_t checksum_bytes = 4;

}  // namespace

Place::Place(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) *this = *this / name;
}

Place Place::operator/(std::string_view name) const {
  Place inner;
  inner.crc_ = crc32c(std::string_view("\0", 1), crc32c(name, crc_));
  return inner;
}

std::string Place::seal(std::string_view value) const {
  std::string stored;
  stored.reserve(1 + value.size() + checksum_bytes);
  stored.append(1, seal_tag).append(value);
  put_fixed(stored, crc32c(value, crc_));
  return stored;
}

void Place::unseal(std::string& stored, bool accepts_unsealed) const {
  const bool has_checksum = ends_in_checksum(stored);
  if (has_checksum && is_sealed(stored)) {
    stored.resize(stored.size() - checksum_bytes);
    stored.erase(0, 1);
  } else if (has_checksum || is_sealed(stored) || is_damaged(stored) || !accepts_unsealed) {
    stored = as_damaged(stored);
  }
}

bool Place::ends_in_checksum(std::string_view stored) const {
  if (stored.size() <= checksum_bytes) return false;
  const std::string_view value = stored.substr(1, stored.size() - 1 - checksum_bytes);
  return Reader(stored.substr(1 + value.size())).fixed<std::uint32_t>() == crc32c(value, crc_);
}

bool is_sealed(std::string_view stored) { return stored.starts_with(seal_tag); }

}  // namespace restante::codec
