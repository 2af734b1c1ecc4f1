#pragma once

#include <cstdint>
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
// nearest to share their first ones.
class Shards {
 public:
  Shards(Disk& disk, const std::string& root) : disk_(disk), top_(root + "/chunks") {}

  const std::string& top() const { return top_; }
  std::string directory(unsigned shard) const;
  std::string path_of(const Address& address) const;

  // Adds the steps that make them. Not durable without a sync of the file system.
  void create(DiskBatch& batch) const;
  // Whether all are there.
  Result<bool> check(Refusals& refusals) const;

  struct Listing {
    std::vector<Address> sorted;
    Refusals refusals;
  };
  // From the names alone.
  Result<Listing> list(unsigned shard) const;

 private:
  Disk& disk_;
  std::string top_;
};

}  // namespace restante::chunks
