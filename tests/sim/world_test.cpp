#include <set>

#include "faults/control.h"
#include "faults/faults.h"
#include "tests/sim/hosts.h"

namespace restante::sim {
namespace {

using ::testing::HasSubstr;

Result<void> busy_world(Process& self) {
  self.world().odds() = {.disk_error = 10, .disk_stall = 10, .rados_timeout = 10, .rados_stall = 10};
  Host& host = self.world().add_host("host");
  for (int round = 0; round < 3; ++round) {
    host.start("writer", [](Process& writer) -> Result<void> {
      in_parallel(4, [&](std::size_t i) {
        const std::string name = std::to_string(i);
        const std::string bytes = writer.ports().random.bytes(100);
        (void)writer.ports().disk.apply(DiskBatch().remove(name).create(name, bytes).sync_file(name));
        (void)writer.rados().write_one({.object = {Pool::data, "space", name}, .data = bytes});
      });
      return {};
    });
    TRY(sleep_for(self.world().workload().between(0ms, 3ms)));
    host.power_cut();
  }
  return {};
}

std::uint64_t trace_of(const RunOptions& options) {
  World world(options);
  EXPECT_OK(world.run(busy_world));
  return world.trace().hash();
}

TEST(World, ARunIsAFunctionOfItsSeed) {
  std::set<std::uint64_t> traces;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    std::string story;
    const auto reader = [&](Duration, std::string_view, std::string_view what) { story += what; };
    const std::uint64_t trace = trace_of({.seed = seed});
    EXPECT_EQ(trace_of({.seed = seed, .reader = reader}), trace);
    EXPECT_THAT(story, HasSubstr("power cut"));
    traces.insert(trace);
  }
  EXPECT_EQ(traces.size(), 30U);
}

TEST(World, SeedsOrderFibersInEveryWay) {
  std::set<std::string> orders;
  simulate_seeds(100, [&](Process&) -> Result<void> {
    std::string order;
    in_parallel(3, [&](std::size_t i) { order += std::to_string(i); });
    orders.insert(order);
    return {};
  });
  EXPECT_EQ(orders.size(), 6U);
}

TEST(World, ReportsADeadlock) {
  const Result<void> result = World({}).run([](Process&) -> Result<void> {
    Mutex mutex;
    const Mutex::Lock first(mutex);
    const Mutex::Lock second(mutex);
    return {};
  });
  EXPECT_THAT(outcome(result), HasSubstr("deadlock"));
}

TEST(World, ReportsARunThatNeverEnds) {
  const Result<void> result = World({}).run([](Process&) -> Result<void> {
    while (true) TRY(sleep_for(24h));
  });
  EXPECT_THAT(outcome(result), HasSubstr("does not end"));
}

TEST(World, TheFirstFailedCheckOutweighsTheDirector) {
  const Result<void> result = World({}).run([](Process& self) -> Result<void> {
    self.world().report("first");
    self.world().report("second");
    return {};
  });
  EXPECT_EQ(outcome(result), "corrupt: first");
}

TEST(World, SomeSeedsArmAFaultPointAndItFiresAtTheOdds) {
  const std::uint64_t before = faults::counts().at("test.point");
  std::uint64_t total = 0;
  std::set<std::uint64_t> per_run;
  simulate_seeds(20, [&](Process& self) -> Result<void> {
    EXPECT_FALSE(faults::fires<"test.point">());
    self.world().odds().fault_point = 1;
    std::uint64_t fired = 0;
    for (int i = 0; i < 3; ++i) fired += faults::fires<"test.point">() ? 1U : 0U;
    per_run.insert(fired);
    total += fired;
    return {};
  });
  EXPECT_THAT(per_run, ::testing::ElementsAre(0, 3));
  EXPECT_FALSE(faults::fires<"test.point">());
  EXPECT_EQ(faults::counts().at("test.point"), before + total);
}

TEST(Probes, AreKnownBeforeTheyAreReachedAndAreNoPoints) {
  const std::uint64_t before = faults::counts().at("test.reached");
  faults::probe<"test.reached">();
  if (HasFailure()) faults::probe<"test.unreached">();
  EXPECT_EQ(faults::counts().at("test.reached"), before + 1);
  EXPECT_EQ(faults::counts().at("test.unreached"), 0U);
  EXPECT_THAT(faults::points(), ::testing::ElementsAre("test.point"));
}

}  // namespace
}  // namespace restante::sim
