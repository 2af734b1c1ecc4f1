#pragma once

#include <memory>
#include <string>

#include "core/coord/lru.h"

namespace restante::coord {

using SharedBytes = std::shared_ptr<const std::string>;

// For what never changes: a key must stand for one content only. What was used longest ago makes room.
// Nothing here suspends.
class ByteCache : Pinned {
 public:
  explicit ByteCache(std::size_t capacity_bytes) : capacity_(capacity_bytes) {}

  SharedBytes find(const std::string& key);
  void keep(const std::string& key, SharedBytes bytes);

 private:
  std::size_t capacity_;
  std::size_t bytes_ = 0;
  Lru<std::string, SharedBytes> entries_;
};

}  // namespace restante::coord
