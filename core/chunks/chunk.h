#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/chunks/address.h"
#include "io/result.h"

namespace restante::chunks {

struct Chunk {
  Address address;
  std::string_view bytes;
};

struct Part {
  Address address;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

// What a read of one chunk found. Its four answers never fold into two.
using Content = Result<std::string>;
enum class Verdict : std::uint8_t {
  good,        // Exactly the bytes of that address.
  wrong,       // Errc::corrupt: something else is in their place.
  absent,      // Errc::not_found
  unreadable,  // Any other error: could not tell.
};
Verdict verdict_of(const Content& content);

// Turns each content that does not hash to its address into Errc::corrupt. Suspends if there is much.
void check_hashes(std::span<const Address> addresses, std::span<Content> contents,
                  const std::function<std::string(const Address&)>& place_of);

std::vector<Address> addresses_of(std::span<const Chunk> chunks);

}  // namespace restante::chunks
