// What keeps one user from stopping the others. tools/benchmarks/neighbours.py has the times.

#include "core/access/memory.h"
#include "core/auth/secrets/fair_line.h"
#include "core/coord/turns.h"
#include "core/coord/whole_read.h"
#include "tests/core/mail/inbox.h"

namespace restante {
namespace {

TEST(FairLine, LetsANewcomerPassAFlood) {
  // From one origin with many names, and from the newcomer's own origin with one.
  for (const bool shares_origin : {false, true}) {
    simulate([&](sim::Process& /*self*/) -> Result<void> {
      auth::FairLine line;
      std::vector<std::string> served;
      const auto ask = [&](const auth::Claimant& claimant) {
        auth::FairLine::Turn turn(line);
        EXPECT_OK(turn.wait(claimant));
        served.push_back(claimant.name);
        (void)sleep_for(30ms);
      };
      in_parallel(100, [&](std::size_t i) {
        (void)sleep_for(i * 100us);
        ask(i == 50         ? auth::Claimant{"kim", "home"}
            : shares_origin ? auth::Claimant{"lee", "home"}
                            : auth::Claimant{std::to_string(i), "far"});
      });
      EXPECT_EQ(served.size(), 100U);
      EXPECT_EQ(served.at(1), "kim");
      return {};
    });
  }
}

TEST(FairLine, StarvesNobodyUnderAFloodWithoutEnd) {
  simulate([&](sim::Process& /*self*/) -> Result<void> {
    auth::FairLine line;
    std::vector<std::size_t> served;
    in_parallel(300, [&](std::size_t i) {
      (void)sleep_for(i * 10ms);
      auth::FairLine::Turn turn(line);
      EXPECT_OK(turn.wait({std::to_string(i), "webmail"}));
      served.push_back(i);
      (void)sleep_for(30ms);
    });
    for (std::size_t turn = 0; turn < served.size(); ++turn) EXPECT_LE(turn, 4 * served[turn] + 4);
    return {};
  });
}

TEST(Turns, AreTakenOneAtATimeUnderEachKey) {
  simulate([](sim::Process& /*self*/) -> Result<void> {
    coord::Turns<bool> turns;
    const Instant began = deadline_in(0s);
    in_parallel(11, [&](std::size_t i) {
      EXPECT_OK(turns.take(i == 10, [] { return sleep_for(1s); }));
      EXPECT_TRUE(i < 10 || deadline_in(0s) < began + 2s);
    });
    EXPECT_GE(deadline_in(0s), began + 10s);
    return {};
  });
}

TEST(MemoryBudget, HoldsUpOnlyTheUserWhoHasUsedTheirShare) {
  simulate([](sim::Process& self) -> Result<void> {
    using access::Reservation;
    SharedCounts in_use;
    const access::MemoryBudget budget{&in_use, 64 << 20};
    const auto someone = [&] { return mail::AccountId::draw(self.ports().random); };
    const mail::AccountId kim = someone();
    std::vector<Reservation> held;
    held.push_back(TRY(Reservation::take(budget, kim, 4 << 20)));
    EXPECT_FAILS(Errc::unavailable, Reservation::take(budget, kim, 1 << 20));
    EXPECT_OK(Reservation::take(budget, kim, 100 << 10));
    while (held.size() < 4) held.push_back(TRY(Reservation::take(budget, someone(), 4 << 20)));
    EXPECT_FAILS(Errc::unavailable, Reservation::take(budget, someone(), 1 << 20));
    held.erase(held.begin());
    EXPECT_OK(Reservation::take(budget, kim, 4 << 20));
    return {};
  });
}

TEST(MemoryBudget, KeepsHalfForThoseWhoHoldNothing) {
  simulate([](sim::Process& self) -> Result<void> {
    using access::Reservation;
    SharedCounts in_use;
    const access::MemoryBudget budget{&in_use, 1024 << 20};
    std::vector<Reservation> held;
    for (int user = 0; user < 8; ++user) {
      const auto id = mail::AccountId::draw(self.ports().random);
      while (auto taken = Reservation::try_take(budget, id, 8 << 20)) held.push_back(*std::move(taken));
    }
    EXPECT_TRUE(Reservation::try_take(budget, mail::AccountId::draw(self.ports().random), 8 << 20));
    return {};
  });
}

// Each write moves a key from the object's start to its end, so pages of two moments would have one too many.
TEST(WholeRead, GivesOneMomentOfAnObjectThatNeverRests) {
  simulate([](sim::Process& self) -> Result<void> {
    constexpr std::uint64_t size = 5000;
    const ObjectId object{Pool::index, "space", "busy"};
    WriteOp all{.object = object};
    for (std::uint64_t i = 0; i < size; ++i) all.keys[codec::sortable(i)] = "";
    TRY(self.rados().write_one(all));
    return with_tasks([&](TaskGroup& tasks) -> Result<void> {
      tasks.spawn([&] {
        for (std::uint64_t i = 0; !is_cancelled(); ++i)
          EXPECT_OK(self.rados().write_one({.object = object,
                                            .erase_keys = {codec::sortable(i)},
                                            .keys = {{codec::sortable(i + size), ""}}}));
      });
      for (int read = 0; read < 10; ++read)
        EXPECT_EQ(TRY(coord::read_whole(self.rados(), {.object = object, .scans = {Scan()}}))
                      .pages.at(0)
                      .entries.size(),
                  size);
      return {};
    });
  });
}

}  // namespace
}  // namespace restante
