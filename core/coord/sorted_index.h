#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "io/object_store.h"

namespace restante::coord {

// A store-wide sorted map of small values, which can be walked without listing a pool. "ix.NAME/N" holds the
// keys whose stem hashes to N. A key's stem is its part before the first `stem_end`, so related keys are one
// read away. Answers are settled.
class SortedIndex {
 public:
  struct Definition {
    std::string space;
    std::string name;
    char stem_end = '\0';
    std::uint32_t shards = 0;  // For good.
  };

  SortedIndex(ObjectStore& store, Definition definition)
      : store_(store), definition_(std::move(definition)) {}

  std::uint32_t shards() const { return definition_.shards; }
  ObjectId shard(std::uint32_t number) const;
  ObjectId shard_of(std::string_view key) const;

  // They have no guards: a write that timed out may land after later ones.
  Result<void> put(const std::string& key, const std::string& value);
  Result<void> erase(const std::string& key);

  // Up to `limit` entries after `after`. Reads every shard, and passes over those that are missing or
  // damaged.
  Result<Page> page(const std::string& after, std::uint32_t limit);

  // All entries after `after` in order, with a page in memory. `visit` may suspend and change the index.
  using Visitor = std::function<Result<void>(const std::string& key, const std::string& value)>;
  Result<void> for_each(std::string after, const Visitor& visit);

 private:
  ObjectStore& store_;
  Definition definition_;
};

}  // namespace restante::coord
