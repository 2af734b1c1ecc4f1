#include "core/coord/checked_store.h"
#include "core/coord/guarded_object.h"
#include "core/coord/salvage.h"
#include "core/coord/tallied_read.h"
#include "tests/core/repair/harms.h"
#include "tests/support/simulate.h"

namespace restante::coord {
namespace {

struct Number {
  static constexpr codec::Format format{"number", 1};
  static auto fields(auto& self) { return std::tie(self.value); }
  std::uint64_t value = 0;
};

const ObjectId tallied{Pool::index, "space", "tallied"};

std::string any_key(Random& random) { return fmt::format("k/{}{}", random.below(3), random.below(5)); }

// By two writers that take turns, so that each meets the other's keys with a stale cache.
Result<std::set<std::string>> write_at_random(ObjectStore& store, Random& random) {
  std::set<std::string> keys;
  GuardedObject first(store, random, tallied, {});
  GuardedObject second(store, random, tallied, {});
  for (int step = 0; step < 40 || keys.empty(); ++step) {
    const std::string key = any_key(random);
    const bool erases = step > 0 && random.one_in(3);
    TRY((random.one_in(2) ? first : second).update([&](Draft& draft) -> Result<void> {
      erases ? draft.erase(key) : draft.put(key, Number());
      return {};
    }));
    erases ? void(keys.erase(key)) : void(keys.insert(key));
  }
  return keys;
}

// Whether the key exists, by a reader's word and by a writer's.
void expect_answer(ObjectStore& store, Random& random, const std::string& key, const Result<bool>& expected) {
  const auto read = [&]() -> Result<bool> {
    const ObjectView view = TRY(read_tallied(store, {.object = tallied, .keys = {key}}));
    return TRY(codec::decode_all<Number>(view.keys.contains(key) ? KeyValues{{key, view.keys.at(key)}}
                                                                 : KeyValues()))
               .size() == 1;
  };
  const auto draft_finds = [&]() -> Result<bool> {
    bool is_found = false;
    TRY(GuardedObject(store, random, tallied, {}).update([&](Draft& draft) -> Result<void> {
      is_found = TRY(draft.find<Number>(key)).has_value();
      return {};
    }));
    return is_found;
  };
  for (const Result<bool>& answer : {read(), draft_finds()})
    EXPECT_TRUE(expected ? answer == *expected : failed_with(answer, expected.error().code)) << key;
}

TEST(Tally, TellsALostKeyFromEveryOtherUntilASalvage) {
  simulate_seeds(50, [](sim::Process& self) -> Result<void> {
    Random& random = self.ports().random;
    CheckedStore store(self.rados(), [](bool) { return false; });
    std::set<std::string> keys = TRY(write_at_random(store, random));
    TRY(inspect(store, tallied));

    const std::string victim =
        *std::next(keys.begin(), static_cast<std::ptrdiff_t>(random.below(keys.size())));
    sim::RadosCluster& rados = self.world().rados();
    TRY(random.one_in(2) ? harm::drop(rados, tallied, victim)
                         : harm::flip(rados, tallied, victim, random.next()));
    EXPECT_FAILS(Errc::corrupt, inspect(store, tallied));
    expect_answer(store, random, victim, fail(Errc::corrupt));
    for (int tries = 0; tries < 10; ++tries) {
      if (const std::string key = any_key(random); key != victim)
        expect_answer(store, random, key, keys.contains(key));
    }
    const ObjectView all = TRY(read_tallied(store, {.object = tallied, .scans = {{.prefix = "k/"}}}));
    EXPECT_FAILS(Errc::corrupt, codec::decode_all<Number>(all.pages.front().entries));

    TRY(salvage(store, random, tallied, [](Remains& remains) { return !remains.is_whole(); }));
    expect_answer(store, random, victim, false);
    return inspect(store, tallied);
  });
}

TEST(Tally, AChangeThatFailsForcesNoWrite) {
  simulate([](sim::Process& self) -> Result<void> {
    GuardedObject object(self.rados(), self.ports().random, tallied, {});
    EXPECT_FAILS(Errc::invalid, object.update([](Draft& draft) {
      draft.force_write();
      return fail(Errc::invalid);
    }));
    EXPECT_FALSE(self.world().rados().contains(tallied));
    return {};
  });
}

TEST(Tally, ALostRevisionIsNoNewObject) {
  simulate([](sim::Process& self) -> Result<void> {
    CheckedStore store(self.rados(), [](bool) { return false; });
    TRY(write_at_random(store, self.ports().random));
    TRY(harm::drop(self.world().rados(), tallied, Shape().revision_key));
    EXPECT_FAILS(Errc::corrupt, inspect(store, tallied));
    expect_answer(store, self.ports().random, "k/none", fail(Errc::corrupt));
    return {};
  });
}

}  // namespace
}  // namespace restante::coord
