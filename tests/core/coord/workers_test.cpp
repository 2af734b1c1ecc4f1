// What background workers are made of.

#include "core/coord/due_queue.h"
#include "core/coord/hint_index.h"
#include "core/coord/lease.h"
#include "core/coord/watch_hub.h"
#include "sim/observed_store.h"
#include "sim/rados.h"
#include "tests/support/simulate.h"

namespace restante::coord {
namespace {

using testing::ElementsAre;

const ObjectId shared_object{Pool::index, "space", "name"};

TEST(Lease, IsKeptWhileItsHolderWorksAndCancelsAHolderThatLostIt) {
  simulate([](sim::Process& self) -> Result<void> {
    const auto take = [&] {
      return with_lease(self.rados(), self.ports().random, shared_object, 1min,
                        [] { return Result<void>(); });
    };
    sim::Process& holder = self.host().start("holder", [](sim::Process& it) {
      return with_lease(it.rados(), it.ports().random, shared_object, 1min, [] { return sleep_for(1h); });
    });
    TRY(sleep_for(10min));
    EXPECT_FAILS(Errc::busy, take());
    holder.pause(5min);
    TRY(sleep_for(2min));
    EXPECT_OK(take());
    EXPECT_OK(take());
    TRY(holder.wait_for_end(deadline_in(5min)));
    EXPECT_FAILS(Errc::busy, holder.result().value());
    return {};
  });
}

TEST(DueQueue, GivesTheEarliestFirstAndKeepsASuccessorFromALateRemoval) {
  simulate([](sim::Process& self) -> Result<void> {
    DueQueue queue(self.rados(), "space", "test");
    const auto entry = [](int second, std::uint64_t generation = 0) {
      return DueQueue::Entry{WallTime(1s * second), std::to_string(second % 100), generation};
    };
    for (int second = 40; second > 0; --second) TRY(queue.add(entry(second)));
    TRY(self.rados().write_one({.object = {Pool::index, "space", "due.test/0"}, .keys = {{"0", "damaged"}}}));
    TRY(queue.move(entry(1), entry(101)));
    TRY(queue.move(entry(2), entry(2, 1)));
    TRY(queue.remove(entry(2)));
    EXPECT_THAT(TRY(queue.due(WallTime(1h), 3)), ElementsAre(entry(2, 1), entry(3), entry(4)));
    EXPECT_EQ(TRY(queue.due(WallTime(100s), 100)).size(), 39U);
    return {};
  });
}

TEST(HintIndex, EndsUpRightAfterRivalWritersAndDropsAHintWithoutARecord) {
  simulate_seeds(30, [](sim::Process& self) -> Result<void> {
    self.world().odds().rados_stall = 3;
    std::optional<std::string> record;
    const SortedIndex::Definition definition{.space = "space", .name = "hints", .shards = 1};
    const auto summarize = [&](const std::string&) { return record; };
    in_parallel(4, [&](std::size_t i) {
      EXPECT_OK(sleep_for(self.ports().random.between(0ms, 2ms)));
      record = std::to_string(i);
      EXPECT_OK(HintIndex(self.rados(), definition, summarize).refresh("job"));
    });
    SortedIndex hints(self.rados(), definition);
    EXPECT_EQ(TRY(hints.page("", 9)).entries["job"], record);
    record.reset();
    TRY(HintIndex(self.rados(), definition, summarize)
            .for_each([](auto&) { return true; }, [](auto&, auto&) { return fail(Errc::corrupt); }));
    EXPECT_TRUE(TRY(hints.page("", 9)).entries.empty());
    return {};
  });
}

TEST(WatchHub, SharesOneWatchSetsItUpAgainAndPollsBehindIt) {
  simulate([](sim::Process& self) -> Result<void> {
    sim::ObservedStore store(self.rados(), self.world());
    TRY(self.rados().write_one({.object = shared_object}));
    TaskGroup tasks;
    WatchHub hub(store, tasks, 1min);
    WatchHub::Follower first(hub, shared_object);
    WatchHub::Follower second(hub, shared_object);
    const auto both_wake_within = [&](Duration time) {
      EXPECT_OK(sleep_for(time));
      return first.next(deadline_in(0s)).has_value() && second.next(deadline_in(0s)).has_value();
    };
    EXPECT_TRUE(both_wake_within(1s));
    EXPECT_FALSE(both_wake_within(1s));
    EXPECT_EQ(self.world().tally().object_operations, 1U);
    self.world().rados().signals().break_watches(shared_object);
    EXPECT_TRUE(both_wake_within(1s));
    EXPECT_OK(self.rados().notify(shared_object));
    EXPECT_TRUE(both_wake_within(1s));
    EXPECT_TRUE(both_wake_within(1min));
    tasks.cancel_and_join();
    return {};
  });
}

}  // namespace
}  // namespace restante::coord
