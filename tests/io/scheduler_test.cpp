#include "io/scheduler.h"

#include "tests/support/simulate.h"

namespace restante {
namespace {

using ::testing::ElementsAre;

class Farewell : Pinned {
 public:
  Farewell(std::vector<std::string>& log, std::string name) : log_(log), name_(std::move(name)) {}
  ~Farewell() { log_.push_back(name_); }

 private:
  std::vector<std::string>& log_;
  std::string name_;
};

TEST(Scheduler, TimersFireAtTheirTime) {
  simulate_seeds(20, [](sim::Process& self) -> Result<void> {
    const std::vector<Duration> delays{3s, 1s, 0s, 2s};
    std::vector<Duration> woken;
    in_parallel(delays.size(), [&](std::size_t i) {
      EXPECT_OK(sleep_for(delays[i]));
      woken.push_back(self.world().elapsed());
    });
    EXPECT_THAT(woken, ElementsAre(0s, 1s, 2s, 3s));
    EXPECT_EQ(deadline_in(Duration::max()), never);
    return {};
  });
}

TEST(Scheduler, AWakeUpDisarmsItsTimer) {
  simulate_seeds(20, [](sim::Process& self) -> Result<void> {
    Event event;
    self.world().after(1s, [&] { event.set(); });
    TRY(event.wait(deadline_in(2s)));
    TRY(sleep_for(5s));
    EXPECT_EQ(self.world().elapsed(), 6s);
    return {};
  });
}

TEST(Scheduler, AShieldPutsCancellationOff) {
  simulate_seeds(20, [](sim::Process&) -> Result<void> {
    TaskGroup group;
    group.spawn([] {
      {
        const Shield outer;
        {
          const Shield inner;
        }
        EXPECT_OK(sleep_for(2s));
        EXPECT_FALSE(is_cancelled());
      }
      EXPECT_TRUE(is_cancelled());
      EXPECT_FAILS(Errc::cancelled, sleep_for(1s));
    });
    TRY(sleep_for(1s));
    group.cancel_and_join();
    return {};
  });
}

TEST(Scheduler, OffloadedWorkIsSeenThroughCancellation) {
  simulate_seeds(20, [](sim::Process&) -> Result<void> {
    std::unique_ptr<int> answer;
    TaskGroup group;
    group.spawn([&] { answer = offload([] { return std::make_unique<int>(7); }); });
    group.cancel_and_join();
    EXPECT_THAT(answer, ::testing::Pointee(7));
    return {};
  });
}

TEST(Scheduler, AKillUnwindsChildrenBeforeParentsAndRunsNothingMore) {
  simulate_seeds(20, [](sim::Process& self) -> Result<void> {
    std::vector<std::string> log;
    sim::Process& victim = self.host().start("victim", [&](sim::Process& process) -> Result<void> {
      const Farewell parent(log, "parent");
      Mutex mutex;
      const Mutex::Lock held(mutex);
      TaskGroup children;
      children.spawn([&] {
        const Farewell child(log, "child");
        in_parallel(2, [&](std::size_t) {
          const Farewell grandchild(log, "grandchild");
          const Mutex::Lock lock(mutex);
          log.emplace_back("got the mutex");
        });
      });
      TRY(sleep_for(1s));
      children.spawn([&] { log.emplace_back("started"); });
      process.kill();
      yield();
      log.emplace_back("went on");
      return {};
    });
    TRY(victim.wait_for_end());
    EXPECT_THAT(log, ElementsAre("grandchild", "grandchild", "child", "parent"));
    EXPECT_FALSE(victim.result().has_value());
    return {};
  });
}

}  // namespace
}  // namespace restante
