#include "core/chunks/address_set.h"

#include <gmock/gmock.h>

#include <set>

#include "sim/seeded_random.h"

namespace restante::chunks {
namespace {

TEST(AddressSet, AgreesWithAPlainSet) {
  sim::SeededRandom random(1);
  AddressSet compact;
  std::set<Address> plain;
  for (int step = 0; step < 5000; ++step) {
    const Address address = Address::hash(std::to_string(random.below(1500)));
    ASSERT_EQ(compact.contains(address), plain.contains(address));
    if (random.one_in(3)) {
      compact.erase(address);
      plain.erase(address);
    } else {
      compact.insert(address);
      plain.insert(address);
    }
    if (step % 50 != 0) continue;
    std::vector<Address> expected(plain.upper_bound(address), plain.end());
    expected.resize(std::min(expected.size(), 20UZ));
    ASSERT_EQ(compact.page(address, 20), expected);
  }
  EXPECT_EQ(compact.size(), plain.size());
  EXPECT_EQ(compact.page(std::nullopt, SIZE_MAX), std::vector(plain.begin(), plain.end()));
}

TEST(Address, SpreadsOverAllShardsWhereFirstBytesAreShared) {
  std::set<std::uint8_t> shards;
  for (int number = 0; number < 20'000; ++number) {
    const Address address = Address::hash(std::to_string(number));
    if (address.hex() < "2") shards.insert(address.shard());
  }
  EXPECT_EQ(shards.size(), shard_count);
}

}  // namespace
}  // namespace restante::chunks
