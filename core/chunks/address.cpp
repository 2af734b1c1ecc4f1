#include "core/chunks/address.h"

#include <blake3.h>

#include <algorithm>
#include <functional>

#include "core/codec/bytes.h"
#include "io/scheduler.h"

namespace restante::chunks {
namespace {

Address finish(blake3_hasher& hasher, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) blake3_hasher_update(&hasher, part.data(), part.size());
  Address address;
  blake3_hasher_finalize(&hasher, reinterpret_cast<std::uint8_t*>(address.bytes.data()),
                         address.bytes.size());
  return address;
}

}  // namespace

Address Address::of(std::string_view content) {
  return content.size() > worth_offloading ? offload([content] { return hash(content); }) : hash(content);
}

Address Address::hash(std::string_view content) {
  blake3_hasher hasher;
  blake3_hasher_init(&hasher);
  return finish(hasher, {content});
}

Address Address::keyed(const Address& key, std::initializer_list<std::string_view> parts) {
  blake3_hasher hasher;
  blake3_hasher_init_keyed(&hasher, reinterpret_cast<const std::uint8_t*>(key.bytes.data()));
  return finish(hasher, parts);
}

std::optional<Address> Address::from_bytes(std::string_view raw) {
  Address address;
  if (raw.size() != address.bytes.size()) return std::nullopt;
  raw.copy(address.bytes.data(), raw.size());
  return address;
}

Address Address::operator^(const Address& other) const {
  Address distance;
  std::ranges::transform(bytes, other.bytes, distance.bytes.begin(), std::bit_xor<char>());
  return distance;
}

std::optional<Address> Address::from_hex(std::string_view hex) {
  Address address;
  return codec::from_hex(hex, address.bytes) ? std::optional(address) : std::nullopt;
}

std::string Address::hex() const { return codec::to_hex(view()); }

}  // namespace restante::chunks
