#include "core/coord/sorted_index.h"

#include "io/task_group.h"
#include "tests/support/simulate.h"

namespace restante::coord {
namespace {

SortedIndex index_of(sim::Process& self, std::uint32_t shards) {
  return {self.rados(), {.space = "space", .name = "test", .stem_end = '@', .shards = shards}};
}

TEST(SortedIndex, PagesComeInOrderEvenIfOneShardHoldsMost) {
  simulate([](sim::Process& self) -> Result<void> {
    SortedIndex index = index_of(self, 8);
    KeyValues written;
    for (int i = 0; i < 200; ++i) {
      const std::string key = fmt::format("{}@{}", i % 2 == 0 ? 50 : i, i);
      TRY(index.replace(key, "", written[key] = std::to_string(i)));
    }
    std::vector<std::pair<const std::string, std::string>> walked;
    for (Page page{.more = true}; page.more;) {
      page = TRY(index.page(walked.empty() ? "" : walked.back().first, 30));
      EXPECT_LE(page.entries.size(), 30U);
      for (const auto& entry : page.entries) walked.push_back(entry);
    }
    EXPECT_THAT(walked, testing::ElementsAreArray(written));
    return {};
  });
}

TEST(SortedIndex, RivalCreatorsAgreeOnTheNumberOfShards) {
  simulate_seeds(20, [](sim::Process& self) -> Result<void> {
    in_parallel(4, [&](std::size_t i) {
      EXPECT_OK(index_of(self, 1U << (2 * i)).replace(fmt::format("key{}", i), "", "value"));
    });
    for (int i = 0; i < 4; ++i) EXPECT_EQ(TRY(index_of(self, 3).get({fmt::format("key{}", i)})).size(), 1U);
    EXPECT_FAILS(Errc::conflict, index_of(self, 3).replace("key0", "", "another"));
    return {};
  });
}

}  // namespace
}  // namespace restante::coord
