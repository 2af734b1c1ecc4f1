#include "core/chunks/address_set.h"

#include <algorithm>
#include <queue>

namespace restante::chunks {

bool AddressSet::contains(const Address& address) const {
  return std::ranges::binary_search(shard(address.shard()), address);
}

void AddressSet::insert(const Address& address) {
  if (contains(address)) return;
  std::vector<Address>& sorted = shards_.at(address.shard());
  if (sorted.size() == sorted.capacity()) sorted.reserve(sorted.size() + sorted.size() / 8 + 1);
  sorted.insert(std::ranges::lower_bound(sorted, address), address);
}

void AddressSet::erase(const Address& address) {
  if (!contains(address)) return;
  std::vector<Address>& sorted = shards_.at(address.shard());
  sorted.erase(std::ranges::lower_bound(sorted, address));
  if (sorted.capacity() > sorted.size() + sorted.size() / 5) sorted.shrink_to_fit();
}

std::size_t AddressSet::size() const {
  std::size_t count = 0;
  for (const std::vector<Address>& sorted : shards_) count += sorted.size();
  return count;
}

void AddressSet::assign_shard(std::uint8_t number, std::vector<Address> sorted) {
  sorted.shrink_to_fit();
  shards_.at(number) = std::move(sorted);
}

std::vector<Address> AddressSet::page(const std::optional<Address>& after, std::size_t limit) const {
  using Rest = std::span<const Address>;
  const auto begins_later = [](Rest a, Rest b) { return a.front() > b.front(); };
  std::priority_queue<Rest, std::vector<Rest>, decltype(begins_later)> rests;
  for (const std::vector<Address>& sorted : shards_) {
    const auto first = after ? std::ranges::upper_bound(sorted, *after) : sorted.begin();
    if (first != sorted.end()) rests.emplace(first, sorted.end());
  }
  std::vector<Address> page;
  while (page.size() < limit && !rests.empty()) {
    const Rest rest = rests.top();
    rests.pop();
    page.push_back(rest.front());
    if (rest.size() > 1) rests.push(rest.subspan(1));
  }
  return page;
}

}  // namespace restante::chunks
