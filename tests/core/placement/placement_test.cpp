#include "core/mail/account/directory.h"
#include "core/placement/cleanup.h"
#include "core/placement/contents.h"
#include "core/placement/mark.h"
#include "core/placement/move.h"
#include "core/placement/placed_store.h"
#include "core/placement/recovery.h"
#include "core/placement/verify.h"
#include "io/sync.h"
#include "scenarios/harness/simulated_pools.h"
#include "sim/rados.h"
#include "tests/support/simulate.h"

namespace restante::placement {
namespace {

using scenarios::open_pools;

ObjectId record() { return {Pool::index, "~admin", "record"}; }

Tool tool_on(const Pools& pools, sim::Process& self) {
  return {.pools = pools, .random = self.ports().random, .clock = self.ports().clock, .name = self.name()};
}

Result<void> migrate_from(sim::Process& self) {
  return migrate(tool_on(open_pools(self, {true}), self), Extent::whole);
}

struct Opened {
  Opened(sim::Process& self, bool has_system_pool) : store(open_pools(self, {has_system_pool}), status) {}

  std::shared_ptr<Status> status = std::make_shared<Status>();
  PlacedStore store;
};

TEST(PlacedStore, LooksUpARecipientWithOneOperationAndLeavesAccountsAlone) {
  for (const bool has_system_pool : {false, true}) {
    simulate([&](sim::Process& self) -> Result<void> {
      if (has_system_pool) TRY(migrate_from(self));
      Opened opened(self, has_system_pool);
      TRY(mail::Context::with(self.ports(), opened.store, {}, [&](mail::Context& context) -> Result<void> {
        mail::Directory directory(context);
        const mail::User user = TRY(directory.add("kim", "hash"));
        TRY(directory.find("kim"));
        const std::uint64_t before = self.world().tally().object_operations;
        TRY(directory.first_of({"kim@example.org", "kim"}));
        TRY(opened.store.write_one({.object = {Pool::index, user.account.hex(), "any"}}));
        EXPECT_EQ(self.world().tally().object_operations - before, 2U);
        return {};
      }));
      EXPECT_EQ(self.world().rados().contains(Fence::object()), has_system_pool);
      return {};
    });
  }
}

TEST(PlacedStore, ConfirmsNothingAfterAMoveThatItSleptThrough) {
  simulate([](sim::Process& self) -> Result<void> {
    Opened reader(self, false);
    Opened writer(self, false);
    TRY(writer.store.write_one({.object = record(), .data = "old"}));
    TRY(reader.store.read_one({.object = record()}));
    TRY(migrate_from(self));
    TRY(revert(tool_on(open_pools(self, {true}), self), Extent::whole));

    EXPECT_FAILS(Errc::unavailable, reader.store.read_one({.object = record()}));
    EXPECT_FAILS(Errc::outcome_unknown, writer.store.write_one({.object = record(), .data = "new"}));
    EXPECT_EQ(writer.status->text(), "lost");
    EXPECT_EQ(TRY(Opened(self, false).store.read_one({.object = record(), .data = {0, 8}})).data, "old");
    return {};
  });
}

TEST(PlacedStore, KeepsAServerThroughAnOutageAndStopsItWithinAMinuteOfAMove) {
  simulate([](sim::Process& self) -> Result<void> {
    Opened server(self, false);
    self.world().odds().rados_timeout = 1;
    EXPECT_FAILS(Errc::unavailable, Opened(self, false).store.check());
    Event stopped;
    const auto serve = [&]() -> Result<void> {
      EXPECT_FAILS(Errc::timed_out, stopped.wait(deadline_in(5min)));
      EXPECT_EQ(server.status->text(), "unknown");
      self.world().odds().rados_timeout = 0;
      TRY(sleep_for(70s));
      EXPECT_EQ(server.status->text(), "index_pool");
      TRY(migrate_from(self));
      EXPECT_OK(stopped.wait(deadline_in(61s)));
      return {};
    };
    EXPECT_FAILS(Errc::invalid, server.store.while_placed(self.ports().log, [&] { stopped.set(); }, serve));
    return {};
  });
}

TEST(Placement, RefusesAFenceOfAnotherClusterOrANewerFormat) {
  simulate([](sim::Process& self) -> Result<void> {
    TRY(migrate_from(self));
    Pools clone = open_pools(self, {true});
    clone.index_pool.cluster = "other";
    EXPECT_THAT(outcome(PlacedStore(clone, std::make_shared<Status>()).check()),
                testing::HasSubstr("is a copy"));

    TRY(self.rados().write_one({.object = Fence::object(), .keys = {{Fence::key, "\x02"}}}));
    EXPECT_FAILS(Errc::unsupported, Opened(self, true).store.check());
    EXPECT_FAILS(Errc::unsupported, migrate_from(self));
    return {};
  });
}

TEST(Placement, DoesNotGoBackToTheQuarantineWhenTheFenceIsLost) {
  simulate([](sim::Process& self) -> Result<void> {
    TRY(self.rados().write_one({.object = record(), .data = "stale"}));
    TRY(migrate_from(self));
    TRY(Opened(self, true).store.write_one({.object = record(), .data = "fresh"}));
    TRY(self.rados().write_one({.object = Fence::object(), .remove = true}));
    for (const bool has_system_pool : {false, true}) {
      EXPECT_FAILS(Errc::invalid, Opened(self, has_system_pool).store.check());
      EXPECT_FAILS(Errc::unavailable, Opened(self, has_system_pool).store.read_one({.object = record()}));
      EXPECT_FAILS(Errc::invalid, abort_move(tool_on(open_pools(self, {has_system_pool}), self)));
    }
    EXPECT_FAILS(Errc::invalid, recover(tool_on(open_pools(self, {false}), self)));
    TRY(recover(tool_on(open_pools(self, {true}), self)));
    EXPECT_EQ(TRY(Opened(self, true).store.read_one({.object = record(), .data = {0, 8}})).data, "fresh");
    return {};
  });
}

TEST(Move, LeavesAnotherStoreInTheNamedPoolAlone) {
  simulate([](sim::Process& self) -> Result<void> {
    const Pools pools = open_pools(self, {true});
    TRY(pools.system->write_one({.object = record(), .data = "theirs"}));
    EXPECT_THAT(outcome(migrate_from(self)), testing::HasSubstr("holds another store"));

    TRY(pools.system->write_one({.object = record(), .remove = true}));
    TRY(migrate_from(self));
    TRY(pools.system->write_one({.object = record(), .data = "theirs"}));
    TRY(clean_up(tool_on(pools, self), 0s));
    EXPECT_OK(pools.system->read_one({.object = record()}));
    return {};
  });
}

void empty_system_pool(sim::Process& self) {
  for (const ObjectId& object : {Mark::object(), ObjectId{Pool::index, "~admin@1", "record"}})
    EXPECT_OK(self.world().rados().write({.object = scenarios::in_system_pool(object), .remove = true}));
}

TEST(PlacedStore, DoesNotTakeAnEmptiedPoolForAnEmptyStore) {
  simulate([](sim::Process& self) -> Result<void> {
    TRY(migrate_from(self));
    Opened server(self, true);
    TRY(server.store.write_one({.object = record(), .data = "kept"}));
    empty_system_pool(self);
    EXPECT_FAILS(Errc::unavailable, server.store.read_one({.object = record()}));
    return {};
  });
}

TEST(Move, DoesNotSwitchToTheCopyOfAPoolThatWasEmptiedUnderIt) {
  simulate([](sim::Process& self) -> Result<void> {
    TRY(self.rados().write_one({.object = record(), .data = "kept"}));
    TRY(migrate_from(self));
    const Pools pools = open_pools(self, {true});
    Tool tool = tool_on(pools, self);
    tool.on_progress = [&](const std::string& step) {
      if (step.starts_with("copying")) empty_system_pool(self);
    };
    EXPECT_FAILS(Errc::invalid, revert(tool, Extent::whole));
    EXPECT_EQ(TRY(Fence::read(pools)).live.generation, 1U);
    return {};
  });
}

TEST(Move, CopiesAnObjectOfManyPages) {
  simulate([](sim::Process& self) -> Result<void> {
    WriteOp op{.object = record(), .data = std::string(5UZ << 20, 'd'), .xattrs = {{"x", "y"}}};
    for (int i = 0; i < 2500; ++i) op.keys[std::to_string(i)] = "value";
    TRY(self.rados().write_one(op));
    TRY(migrate_from(self));
    const ObjectView copy =
        TRY(Opened(self, true)
                .store.read_one({.object = record(), .xattrs = true, .keys = {"0", "2000", "999"}}));
    EXPECT_EQ(std::tuple(copy.size, copy.xattrs, copy.keys.size()), std::tuple(5UZ << 20, op.xattrs, 3UZ));

    const auto check = [&] { return verify(open_pools(self, {true}), false, [](const std::string&) {}); };
    EXPECT_TRUE(TRY(check()).is_sound());
    TRY(self.rados().write_one({.object = record(), .keys = {{"999", "other"}}}));
    EXPECT_FALSE(TRY(check()).is_sound());
    EXPECT_THAT(TRY(check()).differences, testing::ElementsAre("~admin/record"));
    return {};
  });
}

TEST(ToolLease, IsTakenOverOnlyOnRequestAndFromASilentHolder) {
  simulate([](sim::Process& self) -> Result<void> {
    sim::Process& holder = self.host().start("first", [](sim::Process& own) {
      return ToolLease::with(tool_on(open_pools(own, {true}), own),
                             [](ToolLease&) { return sleep_for(24h); });
    });
    TRY(sleep_for(1s));
    EXPECT_THAT(outcome(migrate_from(self)),
                testing::StartsWith("busy: the tool lease is held by " + holder.name()));

    const Pools pools = open_pools(self, {true});
    Tool patient = tool_on(pools, self);
    patient.waits = true;
    const Duration silent_from = self.world().elapsed() + 10min;
    self.world().after(10min, [&holder] { holder.pause(1h); });
    TRY(migrate(patient, Extent::whole));
    EXPECT_GT(self.world().elapsed(), silent_from + 2min);
    EXPECT_LT(self.world().elapsed(), silent_from + 4min);
    TRY(holder.wait_for_end());
    EXPECT_EQ(outcome(holder.result().value()), "busy: another tool has taken over");
    return {};
  });
}

}  // namespace
}  // namespace restante::placement
