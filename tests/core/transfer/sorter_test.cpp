#include "core/transfer/sorter.h"

#include "tests/support/simulate.h"

namespace restante::transfer {
namespace {

using Numbered = std::pair<std::uint64_t, std::string>;

template <class Record>
Result<std::vector<Record>> rest_of(typename Spool<Record>::Cursor cursor) {
  std::vector<Record> records;
  while (std::optional<Record> record = TRY(cursor.take())) records.push_back(*std::move(record));
  return records;
}

Scratch draw_scratch(sim::Process& self) {
  Random& random = self.world().workload();
  return {&self.ports().disk, random.between(1, 5), random.between(2, 4)};
}

Result<Spool<std::uint64_t>> even_numbers(const Scratch& scratch, std::uint64_t count) {
  Spool<std::uint64_t> spool(scratch);
  while (spool.size() < count) TRY(spool.push(2 * spool.size()));
  return spool;
}

TEST(Sorter, AgreesWithAStableSortInMemory) {
  simulate_seeds(200, [](sim::Process& self) -> Result<void> {
    Random& random = self.world().workload();
    Sorter<Numbered> sorter(draw_scratch(self), ordered_by(&Numbered::first));
    std::vector<Numbered> expected(random.below(random.one_in(2) ? 10 : 150));
    for (Numbered& it : expected) TRY(sorter.push(it = {random.below(20), random.bytes(random.below(9))}));
    std::ranges::stable_sort(expected, {}, &Numbered::first);
    const Spool<Numbered> sorted = TRY(std::move(sorter).finish());
    EXPECT_EQ(TRY(rest_of<Numbered>(Spool<Numbered>::Cursor(sorted))), expected);
    return {};
  });
}

// Else a caller that goes on after one failure would take a part of a folder for all of it.
TEST(Sorter, NeverYieldsLessThanWasPushed) {
  int failures = 0;
  simulate_seeds(200, [&](sim::Process& self) -> Result<void> {
    constexpr std::uint64_t count = 30;
    self.world().odds().disk_error = 100;
    Sorter<std::uint64_t> sorter(draw_scratch(self));
    for (std::uint64_t number = 0; number < count; ++number) (void)sorter.push(number);
    const Result<Spool<std::uint64_t>> sorted = std::move(sorter).finish();
    self.world().odds().disk_error = 0;
    const Result<std::vector<std::uint64_t>> read =
        sorted ? rest_of<std::uint64_t>(Spool<std::uint64_t>::Cursor(*sorted))
               : std::unexpected(sorted.error());
    failures += read ? 0 : 1;
    EXPECT_TRUE(read ? read->size() == count : failed_with(read, Errc::io));
    return {};
  });
  EXPECT_THAT(failures, testing::AllOf(testing::Gt(20), testing::Lt(180)));
}

TEST(Spool, ReadsAnyRangeAndInWindowsOfAnySize) {
  simulate_seeds(100, [](sim::Process& self) -> Result<void> {
    Random& random = self.world().workload();
    const Spool<std::uint64_t> spool = TRY(even_numbers(draw_scratch(self), random.below(20)));
    const std::uint64_t first = random.below(25);
    const std::uint64_t end = random.below(25);
    std::vector<std::uint64_t> expected;
    for (std::uint64_t position = first; position < std::min(end, spool.size()); ++position)
      expected.push_back(2 * position);
    EXPECT_EQ(TRY(rest_of<std::uint64_t>(Spool<std::uint64_t>::Cursor(spool, first, end))), expected);

    const std::size_t most = random.between(1, 7);
    std::uint64_t seen = 0;
    TRY(spool.in_windows(most, [&](std::span<std::uint64_t> window) -> Result<void> {
      EXPECT_EQ(window.size(), std::min(most, spool.size() - seen));
      EXPECT_EQ(window.front(), 2 * seen);
      seen += window.size();
      return {};
    }));
    EXPECT_EQ(seen, spool.size());
    return {};
  });
}

TEST(Spool, FindsTheFirstRecordThatIsNotBeforeAnother) {
  simulate_seeds(50, [](sim::Process& self) -> Result<void> {
    const Spool<std::uint64_t> spool =
        TRY(even_numbers(draw_scratch(self), self.world().workload().below(20)));
    for (std::uint64_t sought = 0; sought <= 2 * spool.size(); ++sought) {
      const std::uint64_t even = sought + (sought % 2);
      const auto found = TRY(spool.first_not([&](std::uint64_t it) { return it < sought; }));
      EXPECT_EQ(found, even < 2 * spool.size() ? std::optional(even) : std::nullopt);
    }
    return {};
  });
}

}  // namespace
}  // namespace restante::transfer
