#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/object_store.h"

namespace restante::coord {

// Says when to look at records that live elsewhere, so that a worker reads a few objects and lists no pool.
// Every record that needs a visit has an entry: add the entry and then write the record; end the record and
// then remove the entry. An entry too many is normal, so a worker believes only the record.
class DueQueue {
 public:
  struct Entry {
    auto operator<=>(const Entry&) const = default;

    WallTime due;
    std::string id;
    std::uint64_t generation = 0;  // Of the record. It keeps a late removal off the entry's successor.
  };

  DueQueue(ObjectStore& store, std::string space, std::string name)
      : store_(store), space_(std::move(space)), name_(std::move(name)) {}

  // Each is one settled write. `to` has the id of `from`.
  Result<void> add(const Entry& entry) { return replace(std::nullopt, entry); }
  Result<void> move(const Entry& from, const Entry& to) { return replace(from, to); }
  Result<void> remove(const Entry& entry) { return replace(entry, std::nullopt); }

  // The earliest entries that are due at `now`, in order: at most `limit`, which is at most a page. One that
  // is damaged or of a newer format is passed over, so that it holds up no other.
  Result<std::vector<Entry>> due(WallTime now, std::uint32_t limit);

  struct Depth {
    std::uint64_t entries = 0;  // Up to a page of each shard, the earliest first.
    std::uint64_t due = 0;
    Duration delay{};  // Of the entry that has been due the longest.
  };
  Result<Depth> depth(WallTime now);

 private:
  Result<std::vector<Entry>> first_of_each_shard(std::uint32_t limit);
  Result<void> replace(const std::optional<Entry>& from, const std::optional<Entry>& to);
  ObjectId shard(std::uint32_t number) const;

  ObjectStore& store_;
  std::string space_;
  std::string name_;
};

}  // namespace restante::coord
