#include "core/imap/threads.h"

#include <fmt/format.h>

#include "tests/support/simulate.h"

namespace restante::imap {
namespace {

// In a fiber, whose stack is small.
TEST(Threads, AChainOfAnyLengthNeedsNoStack) {
  simulate([](sim::Process&) -> Result<void> {
    Threads threads;
    std::string expected;
    for (std::uint32_t label = 1; label <= 40'000; ++label) {
      threads.add({.label = label, .id = std::to_string(label), .references = {std::to_string(label - 1)}});
      expected += fmt::format("{}{}", label == 1 ? '(' : ' ', label);
    }
    EXPECT_TRUE(threads.by_references() == expected + ')');
    return {};
  });
}

TEST(Threads, ALoopOfReferencesLosesNoMessage) {
  Threads threads;
  threads.add({.label = 1, .id = "a", .references = {"b"}});
  threads.add({.label = 2, .id = "b", .references = {"a"}});
  threads.add({.label = 3, .id = "c", .references = {"c"}});
  EXPECT_EQ(threads.by_references(), "(2 1)(3)");
}

}  // namespace
}  // namespace restante::imap
