#include "core/coord/byte_cache.h"

namespace restante::coord {
namespace {

std::size_t cost_of(const std::string& key, const SharedBytes& bytes) {
  constexpr std::size_t bookkeeping_bytes = 256;
  return key.size() + bytes->size() + bookkeeping_bytes;
}

}  // namespace

SharedBytes ByteCache::find(const std::string& key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  oldest_first_.splice(oldest_first_.end(), oldest_first_, found->second);
  return found->second->second;
}

void ByteCache::keep(const std::string& key, SharedBytes bytes) {
  if (by_key_.contains(key)) return;
  bytes_ += cost_of(key, bytes);
  const auto entry = oldest_first_.emplace(oldest_first_.end(), key, std::move(bytes));
  by_key_.emplace(entry->first, entry);
  while (bytes_ > capacity_) {
    bytes_ -= cost_of(oldest_first_.front().first, oldest_first_.front().second);
    by_key_.erase(oldest_first_.front().first);
    oldest_first_.pop_front();
  }
}

}  // namespace restante::coord
