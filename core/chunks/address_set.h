#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/chunks/address.h"

namespace restante::chunks {

// Millions of addresses in at most 40 bytes each: a sorted array for each shard, with little slack.
class AddressSet {
 public:
  bool contains(const Address& address) const;
  void insert(const Address& address);
  void erase(const Address& address);
  std::size_t size() const;

  std::span<const Address> shard(std::uint8_t number) const { return shards_.at(number); }
  void assign_shard(std::uint8_t number, std::vector<Address> sorted);

  // The first `limit` that follow `after`, in order.
  std::vector<Address> page(const std::optional<Address>& after, std::size_t limit) const;

 private:
  std::array<std::vector<Address>, shard_count> shards_;
};

}  // namespace restante::chunks
