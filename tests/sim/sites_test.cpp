#include "sim/observed_store.h"
#include "tests/sim/hosts.h"

namespace restante::sim {
namespace {

using ::testing::ElementsAre;

// Needs each of its three syncs and its guard.
Result<void> careful_work(Process& self) {
  std::unique_ptr<Kv> kv = TRY(self.ports().disk.open_kv("/"));
  DiskBatch batch;
  batch.create("/f", "bytes").sync_file("/f");
  batch.sync_directory("/");
  TRY(self.ports().disk.apply(batch));
  TRY(kv->commit({{"key", "value"}}));
  kv.reset();

  self.host().file_system().power_cut(FileSystem::Loss::everything);
  if (content(self.host(), "/f") == "missing") return fail(Errc::corrupt, "name");
  if (content(self.host(), "/f") != "bytes") return fail(Errc::corrupt, "bytes");
  kv = TRY(self.ports().disk.open_kv("/"));
  if (!TRY(kv->get("key"))) return fail(Errc::corrupt, "commit");

  ObservedStore store(self.rados(), self.world());
  const WriteOp op{.object = {Pool::index, "space", "name"}, .guards = {Guard::exists()}};
  if (store.write_one(op)) return fail(Errc::corrupt, "guard");
  EXPECT_EQ(self.world().tally().object_operations, 1U);
  return {};
}

std::vector<std::string> failures_without(const std::set<std::string>& sites) {
  std::vector<std::string> failures;
  for (const std::string& site : sites) {
    EXPECT_THAT(site, ::testing::MatchesRegex("sim/sites_test.cpp:[0-9]+"));
    const Result<void> result = World({.ignored_site = site}).run(careful_work);
    failures.push_back(result ? "none" : result.error().message);
  }
  return failures;
}

TEST(Sites, IgnoringOneBreaksWhatThatLineProtects) {
  World world({});
  EXPECT_OK(world.run(careful_work));
  EXPECT_THAT(failures_without(world.sites().syncs()), ElementsAre("bytes", "name", "commit"));
  EXPECT_THAT(failures_without(world.sites().guards()), ElementsAre("guard"));
}

}  // namespace
}  // namespace restante::sim
