#include "core/coord/guarded_object.h"

#include "io/task_group.h"
#include "sim/observed_store.h"
#include "sim/rados.h"
#include "tests/support/simulate.h"

namespace restante::coord {
namespace {

const ObjectId id{Pool::index, "space", "counter"};

struct Count {
  static constexpr codec::Format format{"count", 1};
  static auto fields(auto& self) { return std::tie(self.value); }
  int value = 0;
};

Result<void> increment(Draft& draft) {
  const int before = TRY(draft.find<Count>("n")).value_or(Count{}).value;
  draft.put("n", Count{before + 1});
  return {};
}

Result<int> stored_count(sim::Process& self) {
  return TRY(GuardedObject(self.rados(), self.ports().random, id, {}).recall<Count>("n")).value;
}

TEST(GuardedObject, CombinesTheWritersOfALoopAndDropsOnlyTheChangeThatFails) {
  simulate([](sim::Process& self) -> Result<void> {
    sim::ObservedStore store(self.rados(), self.world());
    GuardedObject object(store, self.ports().random, id, {"n"});
    TRY(object.update(increment));
    const std::uint64_t before = self.world().tally().object_operations;
    const auto half_done = [](Draft& draft) -> Result<void> {
      TRY(increment(draft));
      return fail(Errc::over_quota);
    };
    in_parallel(50, [&](std::size_t i) {
      if (i == 25) {
        EXPECT_FAILS(Errc::over_quota, object.update(half_done));
      } else {
        EXPECT_OK(object.update(increment));
      }
    });
    EXPECT_EQ(self.world().tally().object_operations - before, 2U);  // The first write, and all the others.
    EXPECT_EQ(stored_count(self), 50);
    return {};
  });
}

TEST(GuardedObject, DoesNotDecideFromAStaleCache) {
  simulate([](sim::Process& self) -> Result<void> {
    GuardedObject ours(self.rados(), self.ports().random, id, {"n"});
    TRY(ours.update(increment));
    TRY(GuardedObject(self.rados(), self.ports().random, id, {}).update(increment));
    int seen = 0;
    TRY(ours.update([&](Draft& draft) -> Result<void> {
      seen = TRY(draft.get<Count>("n")).value;
      return {};
    }));
    EXPECT_EQ(seen, 2);
    return {};
  });
}

// Tells each write's sender something else than what happened.
class Misreporting final : public ObjectStore {
 public:
  Misreporting(ObjectStore& store, Errc report, bool only_refusals)
      : store_(store), report_(report), only_refusals_(only_refusals) {}

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override {
    std::vector<Result<Version>> results = store_.write(ops);
    if (!only_refusals_ || !results.front()) results.front() = fail(report_);
    return results;
  }
  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override { return store_.read(ops); }
  Result<void> sync(Site) override { return {}; }
  Result<Listing> list(const ListOp& op) override { return store_.list(op); }
  Result<void> lock(const LockOp& op) override { return store_.lock(op); }
  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override { return store_.watch(object); }
  Result<void> notify(const ObjectId& object) override { return store_.notify(object); }

 private:
  ObjectStore& store_;
  Errc report_;
  bool only_refusals_;
};

TEST(GuardedObject, CopesWithSlowRefusalsAndWithARefusedResend) {
  for (const Errc report : {Errc::outcome_unknown, Errc::conflict}) {
    simulate([report](sim::Process& self) -> Result<void> {
      Misreporting store(self.rados(), report, report == Errc::outcome_unknown);
      GuardedObject ours(store, self.ports().random, id, {"n"});
      GuardedObject theirs(self.rados(), self.ports().random, id, {"n"});
      for (GuardedObject* object : {&theirs, &ours, &theirs, &ours}) TRY(object->update(increment));
      EXPECT_EQ(stored_count(self), 4);
      return {};
    });
  }
}

TEST(GuardedObject, NoLateWriteBringsBackTheKeysOfARemovedObject) {
  simulate_seeds(200, [](sim::Process& self) -> Result<void> {
    self.world().odds().rados_timeout = 3;
    (void)GuardedObject(self.rados(), self.ports().random, id, {"n"}).update(increment);
    (void)self.world().rados().write({.object = id, .remove = true});
    self.world().odds() = {};
    TRY(sleep_for(3h));
    EXPECT_FAILS(Errc::not_found, stored_count(self));
    return {};
  });
}

TEST(GuardedObject, AppliesEachChangeAtMostOnceUnderTimeoutsAndRivals) {
  simulate_seeds(40, [](sim::Process& self) -> Result<void> {
    self.world().odds().rados_timeout = 4;
    int done = 0;
    int unknown = 0;
    in_parallel(3, [&](std::size_t) {
      GuardedObject object(self.rados(), self.ports().random, id, {"n"});
      for (int step = 0; step < 20; ++step) {
        const Result<void> updated = object.update(increment);
        done += updated ? 1 : 0;
        unknown += failed_with(updated, Errc::outcome_unknown) ? 1 : 0;
      }
    });
    self.world().odds() = {};
    TRY(sleep_for(3h));
    EXPECT_THAT(TRY(stored_count(self)), testing::AllOf(testing::Ge(done), testing::Le(done + unknown)));
    EXPECT_GT(done, unknown);
    return {};
  });
}

}  // namespace
}  // namespace restante::coord
