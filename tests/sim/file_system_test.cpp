#include <set>

#include "tests/sim/hosts.h"

namespace restante::sim {
namespace {

using ::testing::UnorderedElementsAre;

// All that `look` finds after `batch` and a power cut, over many seeds.
std::set<std::string> after_power_cuts(const DiskBatch& batch,
                                       const std::function<std::string(Host&)>& look) {
  std::set<std::string> seen;
  simulate_seeds(200, [&](Process& self) -> Result<void> {
    Host& host = self.world().add_host("host");
    TRY(apply_on(host, batch));
    host.power_cut();
    const std::string found = look(host);
    seen.insert(found);
    host.power_cut();
    EXPECT_EQ(look(host), found) << "what came through one power cut is on the disk";
    return {};
  });
  return seen;
}

auto contents_of(std::vector<std::string> paths) {
  return [paths = std::move(paths)](Host& host) {
    std::string text;
    for (const std::string& path : paths) text += (text.empty() ? "" : " ") + content(host, path);
    return text;
  };
}

TEST(PowerCut, KeepsAllThatWasSynced) {
  DiskBatch batch;
  batch.make_directory("/d").create("/d/a", "one").create("/gone", "x").sync_file_system("/");
  batch.create("/d/new", "two").sync_file("/d/new").rename("/d/new", "/d/b").sync_directory("/d");
  batch.remove("/gone").sync_directory("/");
  EXPECT_THAT(after_power_cuts(batch, contents_of({"/d/a", "/d/b", "/d/new", "/gone"})),
              UnorderedElementsAre("one two missing missing"));
}

TEST(PowerCut, CutsAndGarblesOnlyTheUnsyncedEndOfAFile) {
  const std::string synced(700, 's');
  const std::string rest(1500, 'u');
  const auto fate = [&](Host& host) -> std::string {
    const std::string bytes = content(host, "/f");
    if (!bytes.starts_with(synced)) return "synced bytes damaged";
    const std::string end = bytes.substr(synced.size());
    if (end.empty()) return "lost";
    if (end.contains(std::string(300, '\0'))) return "zeroed";
    if (!rest.starts_with(end)) return "garbled";
    return end == rest ? "kept" : "cut";
  };
  EXPECT_THAT(
      after_power_cuts(DiskBatch().create("/f", synced).sync_file_system("/").append("/f", rest), fate),
      UnorderedElementsAre("lost", "zeroed", "garbled", "cut", "kept"));
}

TEST(PowerCut, KeepsAnySubsetOfUnsyncedNames) {
  DiskBatch batch;
  batch.create("/old", "old").sync_file_system("/").create("/new", "new").sync_file("/new").remove("/old");
  EXPECT_THAT(after_power_cuts(batch, contents_of({"/old", "/new"})),
              UnorderedElementsAre("old new", "old missing", "missing new", "missing missing"));
}

TEST(PowerCut, ASyncedNameSaysNothingOfItsBytesOrItsParent) {
  EXPECT_THAT(
      after_power_cuts(DiskBatch().create("/f", "x").sync_directory("/"), contents_of({"/f"})),
      ::testing::AllOf(::testing::IsSupersetOf({"", "x"}), ::testing::Not(::testing::Contains("missing"))));
  DiskBatch batch;
  batch.make_directory("/d").create("/d/f", "x").sync_file("/d/f").sync_directory("/d");
  EXPECT_THAT(after_power_cuts(batch, contents_of({"/d/f"})), UnorderedElementsAre("x", "missing"));
}

TEST(PowerCut, ARenameReplacesWholeOrNotAtAll) {
  DiskBatch batch;
  batch.create("/f", "old").create("/next", "new").sync_file_system("/").rename("/next", "/f");
  EXPECT_THAT(after_power_cuts(batch, contents_of({"/f", "/next"})),
              UnorderedElementsAre("old new", "new missing"));
}

TEST(PowerCut, CountsTheSpaceOfWhatIsLeft) {
  const auto file_and_space = [](Host& host) {
    return fmt::format("{} {}", content(host, "/f"), host.file_system().used_bytes());
  };
  EXPECT_THAT(
      after_power_cuts(DiskBatch().create("/f", "x").sync_file_system("/").remove("/f"), file_and_space),
      UnorderedElementsAre("x 4096", "missing 0"));
}

}  // namespace
}  // namespace restante::sim
