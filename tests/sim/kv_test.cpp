#include <set>

#include "tests/sim/hosts.h"

namespace restante::sim {
namespace {

struct Progress {
  std::size_t begun = 0;
  std::size_t acknowledged = 0;
};

// Commits ever longer pairs of equal values until `strike` ends it.
Result<Progress> count_until(Host& host, const std::function<void(Process&)>& strike) {
  Progress progress;
  Process& counter = host.start("counter", [&](Process& self) -> Result<void> {
    const auto kv = TRY(self.ports().disk.open_kv("/"));
    TRY(self.ports().disk.apply(DiskBatch().sync_directory("/")));
    for (;; ++progress.acknowledged) {
      const std::string value(++progress.begun, 'x');
      TRY(kv->commit({{"a", value}, {"b", value}}));
    }
  });
  counter.after_steps(host.world().workload().between(2, 10), [&] { strike(counter); });
  TRY(counter.wait_for_end());
  return progress;
}

Result<std::size_t> stored_count(Host& host) {
  std::size_t count = 0;
  TRY(run_on(host, [&](Process& self) -> Result<void> {
    const auto kv = TRY(self.ports().disk.open_kv("/"));
    const auto a = TRY(kv->get("a"));
    const auto b = TRY(kv->get("b"));
    EXPECT_EQ(a, b);
    count = a.value_or("").size();
    return {};
  }));
  return count;
}

TEST(SimKv, APowerCutLosesAtMostTheCommitUnderWay) {
  std::set<std::size_t> lost;
  simulate_seeds(100, [&](Process& self) -> Result<void> {
    Host& host = self.world().add_host("host");
    const Progress progress = TRY(count_until(host, [&](Process&) { host.power_cut(); }));
    const std::size_t stored = TRY(stored_count(host));
    EXPECT_GE(stored, progress.acknowledged);
    lost.insert(progress.begun - stored);
    return {};
  });
  EXPECT_THAT(lost, ::testing::ElementsAre(0, 1));
}

TEST(SimKv, OpeningMakesSafeWhatAKilledWriterLeft) {
  int unacknowledged = 0;
  simulate_seeds(100, [&](Process& self) -> Result<void> {
    Host& host = self.world().add_host("host");
    const Progress progress = TRY(count_until(host, [](Process& counter) { counter.kill(); }));
    const std::size_t seen = TRY(stored_count(host));
    unacknowledged += seen > progress.acknowledged ? 1 : 0;
    host.power_cut();
    const std::size_t kept = TRY(stored_count(host));
    EXPECT_EQ(kept, seen);
    return {};
  });
  EXPECT_GT(unacknowledged, 0);
}

TEST(SimKv, TakesSpaceAndReusesItButNeverGivesItBack) {
  simulate([](Process& self) -> Result<void> {
    FileSystem& files = self.host().file_system();
    files.set_capacity(16 << 10);
    const std::string value(10 << 10, 'x');
    const auto kv = TRY(self.ports().disk.open_kv("/"));
    TRY(kv->commit({{"a", value}}));
    TRY(kv->commit({{"a", std::nullopt}}));
    EXPECT_GE(files.used_bytes(), value.size());
    EXPECT_OK(kv->commit({{"b", value}}));
    EXPECT_FAILS(Errc::no_space, kv->commit({{"c", value}}));
    return {};
  });
}

}  // namespace
}  // namespace restante::sim
