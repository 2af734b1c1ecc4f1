#include "core/chunks/address.h"

#include <blake3.h>

#include "core/codec/bytes.h"
#include "io/scheduler.h"

namespace restante::chunks {

Address Address::of(std::string_view content) {
  const auto hash = [content] {
    blake3_hasher hasher;
    blake3_hasher_init(&hasher);
    blake3_hasher_update(&hasher, content.data(), content.size());
    Address address;
    blake3_hasher_finalize(&hasher, reinterpret_cast<std::uint8_t*>(address.bytes.data()),
                           address.bytes.size());
    return address;
  };
  // Below this, hashing is quicker than the trip to another thread and back.
  constexpr std::size_t worth_offloading = 256UZ << 10;
  return content.size() > worth_offloading ? offload(hash) : hash();
}

std::optional<Address> Address::from_hex(std::string_view hex) {
  Address address;
  return codec::from_hex(hex, address.bytes) ? std::optional(address) : std::nullopt;
}

std::string Address::hex() const { return codec::to_hex(codec::view_of(bytes)); }

}  // namespace restante::chunks
