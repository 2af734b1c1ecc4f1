#pragma once

#include <functional>
#include <span>

#include "io/result.h"

namespace restante::transfer {

// Cuts `items` into runs that are worth one round trip and fit in memory. `bytes_of` says what is read of
// each.
template <class Item>
Result<void> in_batches(std::span<const Item> items, const auto& bytes_of, const auto& body) {
  constexpr std::size_t most_items = 128;
  constexpr std::uint64_t most_bytes = 4U << 20;
  while (!items.empty()) {
    std::size_t count = 0;
    for (std::uint64_t bytes = 0; count < std::min(items.size(), most_items) && bytes < most_bytes; ++count)
      bytes += bytes_of(items[count]);
    TRY(body(items.first(count)));
    items = items.subspan(count);
  }
  return {};
}

}  // namespace restante::transfer
