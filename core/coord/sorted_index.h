#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/object_store.h"

namespace restante::coord {

// A store-wide sorted map of small values, which can be walked without listing a pool. The head object
// "ix.NAME" fixes the number of shards; "ix.NAME/N" holds the keys whose stem hashes to N. A key's stem is
// its part before the first `stem_end`, so related keys are one read away. Answers are settled.
class SortedIndex {
 public:
  struct Definition {
    std::string space;
    std::string name;
    char stem_end = '\0';
    std::uint32_t shards = 0;  // For a new index; one that exists keeps its count.
  };

  SortedIndex(ObjectStore& store, Definition definition)
      : store_(store), definition_(std::move(definition)) {}

  // The keys must have the same stem. Missing ones are left out.
  Result<KeyValues> get(const std::vector<std::string>& keys);

  // Sets the key if its value is `expected`, where "" stands for none; else Errc::conflict. No value may
  // ever be written twice. Errc::outcome_unknown if it cannot tell.
  Result<void> replace(const std::string& key, const std::string& expected, const std::string& value);

  // For values that no guard rests on: a write that timed out may land after later ones.
  Result<void> put(const std::string& key, const std::string& value);
  Result<void> erase(const std::string& key);

  // Up to `limit` entries after `after`. Reads every shard.
  Result<Page> page(const std::string& after, std::uint32_t limit);
  // All entries after `after` in order, with a page in memory. `visit` may suspend and change the index.
  using Visitor = std::function<Result<void>(const std::string& key, const std::string& value)>;
  Result<void> for_each(std::string after, const Visitor& visit);

 private:
  Result<std::optional<std::uint32_t>> shard_count();
  Result<std::uint32_t> create_head();
  ObjectId head() const;
  ObjectId shard(std::uint32_t number) const;
  ObjectId shard_of(std::string_view key, std::uint32_t count) const;

  ObjectStore& store_;
  Definition definition_;
  std::optional<std::uint32_t> shard_count_;
};

}  // namespace restante::coord
