#include <gmock/gmock.h>

#include <limits>
#include <set>

#include "sim/seeded_random.h"

namespace restante {
namespace {

TEST(Random, BetweenIncludesBothEnds) {
  sim::SeededRandom random(1);
  std::set<std::uint64_t> seen;
  for (int i = 0; i < 100; ++i) seen.insert(random.between(3, 5));
  EXPECT_THAT(seen, ::testing::ElementsAre(3, 4, 5));
}

TEST(Random, BetweenCanSpanAllNumbers) {
  EXPECT_EQ(sim::SeededRandom(1).between(0, std::numeric_limits<std::uint64_t>::max()),
            sim::SeededRandom(1).next());
}

}  // namespace
}  // namespace restante
