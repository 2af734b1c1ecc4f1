#include "core/index/object_storage.h"
#include "sim/rados.h"
#include "tests/core/index/documents.h"

namespace restante::index {
namespace {

using Loss = sim::FileSystem::Loss;
using testing::HasSubstr;

constexpr const char* directory = "/index";
const ObjectId directory_object{Pool::index, "space", "index"};
const Tuning small_packs{.pack_bytes = 250};

Result<void> make_directory(sim::Process& process) {
  return process.ports().disk.apply(DiskBatch().make_directory(directory).sync_directory("/"));
}

// With packs and plain files, a deletion and a merge.
Result<void> commit_four_times(Storage& storage, std::uint64_t& acknowledged) {
  Cache cache(0);
  Writer writer = TRY(Writer::open(storage, cache, small_packs, one_field));
  for (int round = 1; round <= 4; ++round) {
    TRY(add_numbers(writer, 10 * round, 4));
    if (round == 2) TRY(writer.erase_if([](std::string_view id) { return id == "10"; }));
    if (round == 3) TRY(writer.merge_some());
    TRY(writer.commit());
    acknowledged = writer.state().generation;
  }
  return {};
}

Result<void> check(Storage& storage, std::uint64_t acknowledged) {
  const Commit commit = TRY(open_latest(storage)).value_or(Commit());
  if (commit.generation < acknowledged) return fail(Errc::corrupt, "an acknowledged commit is lost");
  TRY(verify_files(storage, commit));
  Cache cache(0);
  const std::size_t documents = TRY(ids_with({storage, cache, commit}, {"all"})).size();
  if (documents != 4 * commit.generation - (commit.generation >= 2 ? 1 : 0))
    return fail(Errc::corrupt, "the commit has the wrong documents");
  return {};
}

struct Matrix {
  std::uint64_t schedules = 0;
  std::uint64_t violations = 0;
  std::set<std::string> syncs;
};

// The last cut comes after the last operation. Returns whether the workload had ended by then.
bool cut_power(std::uint64_t seed, const std::string& ignored_sync, Loss loss, std::uint64_t steps,
               Matrix& matrix) {
  sim::World world({.seed = seed, .ignored_site = ignored_sync});
  bool has_ended = false;
  const Result<void> held = world.run([&](sim::Process&) -> Result<void> {
    sim::Host& host = world.add_host("host");
    std::uint64_t acknowledged = 0;
    const auto run = [&](const std::function<Result<void>(Storage&)>& body) -> sim::Process& {
      return host.start("process", [body](sim::Process& self) {
        DirectoryStorage storage(self.ports().disk, directory);
        return body(storage);
      });
    };
    TRY(host.start("mkdir", make_directory).wait_for_end());
    sim::Process& writer = run([&](Storage& storage) { return commit_four_times(storage, acknowledged); });
    writer.after_steps(steps, [&] { writer.kill(); });
    TRY(writer.wait_for_end());
    has_ended = writer.result().has_value();
    TRY(writer.result().value_or(Result<void>()));
    host.file_system().power_cut(loss);
    sim::Process& reader = run([&](Storage& storage) { return check(storage, acknowledged); });
    TRY(reader.wait_for_end());
    return reader.result().value();
  });
  ++matrix.schedules;
  if (!held) ++matrix.violations;
  EXPECT_TRUE(held || !ignored_sync.empty()) << outcome(held) << ", seed " << seed << ", step " << steps;
  matrix.syncs.insert(world.sites().syncs().begin(), world.sites().syncs().end());
  return has_ended;
}

Matrix run_matrix(const std::string& ignored_sync) {
  Matrix matrix;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    for (const Loss loss : {Loss::everything, Loss::nothing, Loss::at_random}) {
      for (std::uint64_t steps = 0;
           matrix.violations == 0 && !cut_power(seed, ignored_sync, loss, steps, matrix);)
        ++steps;
    }
  }
  return matrix;
}

TEST(CrashMatrix, PassesAndFailsWithoutAnyOneSyncOfTheProtocol) {
  const Matrix whole = run_matrix("");
  EXPECT_GT(whole.schedules, 1848U);
  int needed = 0;
  for (const std::string& sync : whole.syncs) {
    if (!sync.contains("commit_protocol.cpp") && !sync.contains("segment_output.cpp")) continue;
    EXPECT_GT(run_matrix(sync).violations, 0U) << sync;
    ++needed;
  }
  EXPECT_EQ(needed, 4);
}

TEST(OpenLatest, NamesADamagedFileAndNeverFallsBack) {
  simulate([](sim::Process& self) -> Result<void> {
    TRY(make_directory(self));
    DirectoryStorage storage(self.ports().disk, directory);
    std::uint64_t generation = 0;
    TRY(commit_four_times(storage, generation));
    const std::string older = TRY(serialize(Commit{.generation = 1}));
    TRY(self.ports().disk.apply(DiskBatch()
                                    .create(directory + ('/' + commit_name(1)), older)
                                    .create(directory + std::string("/commit-0000000000000009.tmp"), "x")));
    for (const std::string& name : TRY(storage.list())) {
      if (name == commit_name(1) || name.ends_with(".tmp")) continue;
      std::string& bytes = TRY(self.host().file_system().find_file(directory + ('/' + name)))->bytes;
      const std::string sound = bytes;
      for (std::size_t i = 0; i < sound.size(); ++i) {
        bytes[i] ^= 1;
        EXPECT_THAT(outcome(check(storage, generation)), HasSubstr(name + " is corrupt")) << i;
        bytes = sound;
      }
      bytes.resize(sound.size() - 13);
      EXPECT_THAT(outcome(open_latest(storage)), HasSubstr(name + " is corrupt"));
      bytes = sound;
    }
    EXPECT_FAILS(Errc::conflict, publish(storage, {.generation = generation}));
    TRY(storage.remove(std::vector<std::string>{"s4.pack"}));
    EXPECT_THAT(outcome(open_latest(storage)), HasSubstr("s4.pack is corrupt: it is missing"));
    return {};
  });
}

TEST(ObjectStorage, KeepsNothingOfAKilledWriterAndListsNoPool) {
  bool has_ended = false;
  for (std::uint64_t steps = 0; !has_ended && !HasFailure(); ++steps) {
    simulate([&](sim::Process& self) -> Result<void> {
      std::uint64_t acknowledged = 0;
      sim::Process& writer = self.host().start("writer", [&](sim::Process& own) {
        ObjectStorage storage(own.rados(), own.ports().random, directory_object, 200);
        return commit_four_times(storage, acknowledged);
      });
      writer.after_steps(steps, [&] { writer.kill(); });
      TRY(writer.wait_for_end());
      has_ended = writer.result().has_value();
      TRY(sleep_for(1min));

      ObjectStorage storage(self.rados(), self.ports().random, directory_object);
      Cache cache(0);
      TRY(Writer::open(storage, cache, small_packs, one_field));
      std::size_t pieces = 0;
      for (const std::string& name : TRY(storage.list()))
        pieces += (TRY(storage.open(name))->length() + 199) / 200;
      EXPECT_EQ(self.world().rados().list({.pool = Pool::data}).objects.size(), pieces) << "step " << steps;
      return check(storage, acknowledged);
    });
  }
}

}  // namespace
}  // namespace restante::index
