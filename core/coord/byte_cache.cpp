#include "core/coord/byte_cache.h"

namespace restante::coord {
namespace {

std::size_t cost_of(const std::string& key, const SharedBytes& bytes) {
  constexpr std::size_t bookkeeping_bytes = 256;
  return key.size() + bytes->size() + bookkeeping_bytes;
}

}  // namespace

SharedBytes ByteCache::find(const std::string& key) {
  const SharedBytes* found = entries_.use(key);
  return found != nullptr ? *found : nullptr;
}

void ByteCache::keep(const std::string& key, SharedBytes bytes) {
  if (entries_.use(key) != nullptr) return;
  bytes_ += cost_of(key, bytes);
  entries_.add(key, std::move(bytes));
  while (bytes_ > capacity_) {
    bytes_ -= cost_of(entries_.oldest().first, entries_.oldest().second);
    entries_.evict_oldest();
  }
}

}  // namespace restante::coord
