#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/chunks/address.h"
#include "io/disk.h"

namespace restante::chunks {

// Things in the store's directories that are no chunks. They are left alone.
struct Refusals {
  static constexpr std::size_t most_named = 100;
  static auto fields(auto& self) { return std::tie(self.count, self.named); }

  void add(const std::string& path, std::string_view why);
  void add(const Refusals& more);

  std::uint64_t count = 0;
  std::vector<std::string> named;
};

// The directories ROOT/chunks/00 to ff. A chunk's is that of its last byte: the chunks that a node is
// nearest to share their first ones. An empty one may be missing.
class Shards {
 public:
  Shards(Disk& disk, const std::string& root) : disk_(disk), top_(root + "/chunks") {}

  const std::string& top() const { return top_; }
  std::string directory(unsigned shard) const;
  std::string path_of(const Address& address) const;

  // Adds the steps that make them. Not durable without a sync of the file system.
  void create(DiskBatch& batch) const;
  // Learns which are there, and returns whether nothing else is in the place of one.
  Result<bool> check(Refusals& refusals);

  bool has_all_of(std::span<const Address> addresses) const;
  Result<void> make_those_of(std::span<const Address> addresses);  // Durable on success.
  // Each takes a block of the disk, which counts in a small store. No write may run beside it.
  void remove_empty();

  struct Listing {
    std::vector<Address> sorted;
    Refusals refusals;
  };
  // From the names alone.
  Result<Listing> list(unsigned shard) const;

 private:
  Disk& disk_;
  std::string top_;
  std::bitset<shard_count> is_there_;
};

}  // namespace restante::chunks
