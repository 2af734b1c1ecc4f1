#include "core/coord/sorted_index.h"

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
      TRY(index.put(key, written[key] = std::to_string(i)));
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

}  // namespace
}  // namespace restante::coord
