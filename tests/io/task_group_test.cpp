#include "io/task_group.h"

#include "tests/support/simulate.h"

namespace restante {
namespace {

TEST(TaskGroup, JoinWaitsForTasksThatTasksSpawn) {
  simulate_seeds(20, [](sim::Process& self) -> Result<void> {
    TaskGroup group;
    group.spawn([&] {
      EXPECT_OK(sleep_for(1s));
      group.spawn([] { EXPECT_OK(sleep_for(1s)); });
    });
    group.join();
    EXPECT_EQ(group.size(), 0U);
    EXPECT_EQ(self.world().elapsed(), 2s);
    return {};
  });
}

TEST(TaskGroup, ALateTaskRunsAndStartsOutCancelled) {
  simulate_seeds(20, [](sim::Process&) -> Result<void> {
    bool cancelled = false;
    TaskGroup group;
    group.cancel();
    group.spawn([&] { cancelled = is_cancelled(); });
    group.join();
    EXPECT_TRUE(cancelled);
    EXPECT_FALSE(is_cancelled());
    return {};
  });
}

TEST(TaskGroup, CancellationTravelsDownThroughJoins) {
  simulate_seeds(20, [](sim::Process&) -> Result<void> {
    int cancelled = 0;
    TaskGroup group;
    group.spawn([&] {
      in_parallel(2, [&](std::size_t) {
        in_parallel(3,
                    [&](std::size_t) { cancelled += failed_with(sleep_for(1h), Errc::cancelled) ? 1 : 0; });
      });
    });
    TRY(sleep_for(1s));
    group.cancel_and_join();
    EXPECT_EQ(cancelled, 6);
    return {};
  });
}

TEST(TaskGroup, WithTasksEndsItsTasksOnAFailure) {
  simulate_seeds(20, [](sim::Process&) -> Result<void> {
    Result<void> slept;
    EXPECT_FAILS(Errc::io, with_tasks([&](TaskGroup& tasks) -> Result<void> {
                   tasks.spawn([&] { slept = sleep_for(1h); });
                   return fail(Errc::io);
                 }));
    EXPECT_FAILS(Errc::cancelled, slept);
    return {};
  });
}

TEST(TaskGroup, InParallelOverlapsMoreFibersThanStacksAreKept) {
  simulate_seeds(20, [](sim::Process& self) -> Result<void> {
    std::vector<int> calls(300);
    in_parallel(calls.size(), [&](std::size_t i) { calls[i] += sleep_for(1s) ? 1 : 0; });
    EXPECT_THAT(calls, ::testing::Each(1));
    EXPECT_EQ(self.world().elapsed(), 1s);
    return {};
  });
}

}  // namespace
}  // namespace restante
