#include <set>

#include "sim/rados.h"
#include "tests/sim/hosts.h"

namespace restante::sim {
namespace {

using ::testing::UnorderedElementsAre;

constexpr Duration until_all_has_landed = 24h;

ObjectId object() { return {Pool::index, "space", "name"}; }

Version version_in(World& world) {
  return world.rados().read({.object = object()}).value_or(ObjectView()).version;
}

TEST(RadosClient, ATimedOutWriteLandsNeverBeforeOrAfterItsSendersDeathOrTwice) {
  std::set<std::string> fates;
  simulate_seeds(60, [&](Process& self) -> Result<void> {
    self.world().odds().rados_timeout = 1;
    EXPECT_FAILS(Errc::outcome_unknown, run_on(self.host(), [](Process& sender) -> Result<void> {
                   TRY(sender.rados().write_one({.object = object()}));
                   return {};
                 }));
    const Version at_death = version_in(self.world());
    TRY(sleep_for(until_all_has_landed));
    fates.insert(fmt::format("{} {}", at_death != 0 ? "landed" : "-",
                             version_in(self.world()) != at_death ? "later" : "-"));
    return {};
  });
  EXPECT_THAT(fates, UnorderedElementsAre("- -", "landed -", "- later", "landed later"));
}

TEST(RadosClient, ALateWriteOverwritesANewerOneUnlessItIsGuarded) {
  for (const bool guarded : {false, true}) {
    std::set<std::string> last;
    simulate_seeds(60, [&](Process& self) -> Result<void> {
      WriteOp stale{.object = object(), .data = "stale"};
      const Version version = TRY(self.rados().write_one({.object = object()}));
      if (guarded) stale.guards = {Guard::at_version(version)};
      self.world().odds().rados_timeout = 1;
      EXPECT_FAILS(Errc::outcome_unknown, self.rados().write_one(stale));
      self.world().odds().rados_timeout = 0;
      TRY(self.rados().write_one({.object = object(), .data = "newer"}));
      TRY(sleep_for(until_all_has_landed));
      last.insert(TRY(self.rados().read_one({.object = object(), .data = {.length = 5}})).data);
      return {};
    });
    EXPECT_TRUE(last.contains("newer"));
    EXPECT_EQ(last.contains("stale"), !guarded);
  }
}

TEST(RadosClient, AWriteOnItsWayOutlivesAKilledSender) {
  simulate([](Process& self) -> Result<void> {
    Process& sender = self.host().start("sender", [](Process& process) -> Result<void> {
      TRY(process.rados().write_one({.object = object()}));
      return {};
    });
    sender.after_steps(0, [&] { sender.kill(); });
    TRY(sender.wait_for_end());
    EXPECT_FALSE(self.world().rados().contains(object()));
    TRY(sleep_for(1s));
    EXPECT_TRUE(self.world().rados().contains(object()));
    return {};
  });
}

TEST(RadosClient, OnlyWhatWritesHasAnUnknownOutcome) {
  simulate([](Process& self) -> Result<void> {
    self.world().odds().rados_timeout = 1;
    EXPECT_FAILS(Errc::unavailable, self.rados().read_one({.object = object()}));
    EXPECT_FAILS(Errc::unavailable, self.rados().list({}));
    EXPECT_FAILS(Errc::unavailable, self.rados().watch(object()));
    EXPECT_FAILS(Errc::unavailable, self.rados().notify(object()));
    EXPECT_FAILS(Errc::outcome_unknown, self.rados().lock({object(), LockOp::Action::take, "holder", 1h}));
    return {};
  });
}

TEST(RadosCluster, WhenFullTakesOnlyWhatFreesSpaceAndAddsNoObjectOrData) {
  simulate([](Process& self) -> Result<void> {
    ObjectStore& store = self.rados();
    const ObjectId other{Pool::index, "space", "other"};
    TRY(store.write_one({.object = object()}));
    self.world().rados().set_full(true);
    EXPECT_FAILS(Errc::no_space, store.write_one({.object = other, .frees_space = true}));
    EXPECT_FAILS(Errc::no_space, store.lock({other, LockOp::Action::take, "refused", 1h}));
    EXPECT_FAILS(Errc::no_space, store.write_one({.object = object(), .data = "x", .frees_space = true}));
    EXPECT_FAILS(Errc::no_space, store.write_one({.object = object(), .keys = {{"key", "value"}}}));
    EXPECT_OK(store.write_one({.object = object(), .keys = {{"key", "value"}}, .frees_space = true}));
    EXPECT_OK(store.write_one({.object = object(), .remove = true}));
    self.world().rados().set_full(false);
    EXPECT_OK(store.lock({other, LockOp::Action::take, "next", 1h}));
    return {};
  });
}

}  // namespace
}  // namespace restante::sim
