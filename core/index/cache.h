#pragma once

#include <set>
#include <string>

#include "core/coord/byte_cache.h"

namespace restante::index {

using Block = coord::SharedBytes;

// What the readers and writers of one loop share, across indexes.
class Cache : public coord::ByteCache {
 public:
  using ByteCache::ByteCache;

  // Counts the snapshots that read each file, so that a writer of this loop leaves it alone.
  std::multiset<std::string>& files_in_use() { return files_in_use_; }

 private:
  std::multiset<std::string> files_in_use_;
};

}  // namespace restante::index
