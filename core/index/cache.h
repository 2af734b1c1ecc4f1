#pragma once

#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "io/port.h"

namespace restante::index {

using Block = std::shared_ptr<const std::string>;

// What the readers and writers of one loop share, across indexes. Nothing here suspends.
class Cache : Pinned {
 public:
  explicit Cache(std::size_t capacity_bytes) : capacity_(capacity_bytes) {}

  // A key must stand for one content only. The blocks that were used longest ago make room.
  Block find(const std::string& key);
  void keep(const std::string& key, Block block);

  // Counts the snapshots that read each file, so that a writer of this loop leaves it alone.
  std::multiset<std::string>& files_in_use() { return files_in_use_; }

 private:
  using Recency = std::list<std::pair<std::string, Block>>;

  std::size_t capacity_;
  std::size_t bytes_ = 0;
  Recency oldest_first_;
  std::map<std::string_view, Recency::iterator> by_key_;
  std::multiset<std::string> files_in_use_;
};

}  // namespace restante::index
