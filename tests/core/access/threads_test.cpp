#include "core/access/query/threads.h"

#include "tests/support/simulate.h"

namespace restante::access {
namespace {

// In a fiber, whose stack is small.
TEST(Threads, AChainOfAnyLengthNeedsNoStack) {
  simulate([](sim::Process&) -> Result<void> {
    Threads threads;
    ThreadList expected;
    for (std::uint32_t uid = 1; uid <= 40'000; ++uid) {
      threads.add({.uid = uid, .id = std::to_string(uid), .references = {std::to_string(uid - 1)}});
      expected.push_back({uid, uid < 40'000 ? 1U : 0U});
    }
    EXPECT_TRUE(threads.by_references() == expected);
    return {};
  });
}

TEST(Threads, ALoopOfReferencesLosesNoMessage) {
  Threads threads;
  threads.add({.uid = 1, .id = "a", .references = {"b"}});
  threads.add({.uid = 2, .id = "b", .references = {"a"}});
  threads.add({.uid = 3, .id = "c", .references = {"c"}});
  EXPECT_EQ(threads.by_references(), (ThreadList{{2, 1}, {1, 0}, {3, 0}}));
}

}  // namespace
}  // namespace restante::access
