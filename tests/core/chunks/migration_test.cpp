#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "tests/core/chunks/stores.h"

namespace restante::chunks {
namespace {

const std::vector<std::string> on_lmdb = numbered_chunks(12);

void expect_only_files(const Bridge& it, std::span<const std::string> chunks) {
  EXPECT_FALSE(it.disk.has_any_environment());
  for (const std::string& bytes : chunks) EXPECT_TRUE(it.disk.has_sound_file(Address::of(bytes), bytes));
}

Result<void> reach(const Migration& migration, Phase phase, Duration step = 1ms) {
  return wait_for([&] { return migration.progress().phase == phase; }, step);
}

TEST(Migration, SurvivesAPowerCutAtEveryStep) {
  std::uint64_t cuts = 0;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    for (std::uint64_t step = 0;; ++step, ++cuts) {
      const Result<void> run = sim::World({.seed = seed}).run([&](sim::Process& director) {
        return scenarios::chunk_migration_workload::direct_with_cut(director, step);
      });
      if (failed_with(run, Errc::not_found)) break;
      ASSERT_EQ(outcome(run), "ok") << "seed " << seed << ", step " << step;
    }
  }
  EXPECT_GT(cuts, 400);
}

TEST(Migration, RetainsForHoursThatRestartsDoNotProlong) {
  with_bridge(on_lmdb, [](Bridge& it) -> Result<void> {
    const std::uint64_t used = it.files.used_bytes();
    TRY(it.beside_migration([](Migration&) { return sleep_for(3h); }));
    EXPECT_TRUE(it.disk.environment());
    EXPECT_OK(it.self.ports().disk.lock_volume("/"));
    TRY(it.reopen());
    TRY(it.beside_migration([](Migration&) { return sleep_for(61min); }));
    expect_only_files(it, on_lmdb);
    EXPECT_EQ(it.files.used_bytes(), used);
    return {};
  });
}

TEST(Migration, KeepsToItsRate) {
  with_bridge(on_lmdb, [](Bridge& it) -> Result<void> {
    it.options.migration.bytes_per_second = space_for(4000);
    return it.beside_migration([](Migration& migration) -> Result<void> {
      TRY(sleep_for(4500ms));
      EXPECT_EQ(migration.progress().chunks_copied, 5);
      return {};
    });
  });
}

TEST(Migration, AloneItSaysHowMuchSpaceToAdd) {
  with_bridge(on_lmdb, [](Bridge& it) -> Result<void> {
    it.leave_room_for(7);
    return it.beside_migration([&](Migration& migration) -> Result<void> {
      TRY(sleep_for(240h));
      EXPECT_EQ(migration.progress().phase, Phase::short_of_space);
      EXPECT_THAT(migration.progress().obstacle.value().message, ::testing::HasSubstr("add 21760 bytes"));
      EXPECT_OK(it.self.ports().disk.lock_volume("/"));
      for (const std::string& bytes : on_lmdb) EXPECT_EQ(get(*it.store, bytes), bytes);
      it.files.set_capacity(it.files.used_bytes() + it.files.free_bytes() + 21760);
      TRY(sleep_for(5h));
      expect_only_files(it, on_lmdb);
      return {};
    });
  });
}

TEST(Migration, GivesItsRoomBackWhereOthersHaveTakenTheRest) {
  with_bridge(on_lmdb, [](Bridge& it) -> Result<void> {
    it.options.migration.bytes_per_second = space_for(4000);
    it.leave_room_for(12);
    const std::uint64_t free = it.files.free_bytes();
    return it.beside_migration([&](Migration& migration) -> Result<void> {
      TRY(sleep_for(3s));
      TRY(put(*it.store, std::string(32'000, 'n')));
      TRY(reach(migration, Phase::short_of_space, 1s));
      EXPECT_EQ(it.files.free_bytes(), free - 32'768 - 4096);  // The new chunk, and the wait times.
      for (const std::string& bytes : on_lmdb) EXPECT_EQ(get(*it.store, bytes), bytes);
      return {};
    });
  });
}

TEST(Migration, LeavesDirectoriesWithSimilarNamesAlone) {
  with_bridge(on_lmdb, [](Bridge& it) -> Result<void> {
    TRY(it.files.rename("/store/chunks.mdb", "/store/chunks.mdb.retired-backup"));
    TRY(it.reopen());
    TRY(it.beside_migration([](Migration& migration) { return reach(migration, Phase::finished); }));
    EXPECT_FAILS(Errc::not_found, get(*it.store, on_lmdb[0]));
    EXPECT_TRUE(scenarios::exists(it.self.host(), "/store/chunks.mdb.retired-backup/data.mdb"));
    return {};
  });
}

TEST(Migration, NeitherCopiesNorRetiresWithoutTheVolume) {
  with_bridge(on_lmdb, [](Bridge& it) -> Result<void> {
    auto neighbour = TRY(it.self.ports().disk.lock_volume("/"));
    return it.beside_migration([&](Migration& migration) -> Result<void> {
      TRY(sleep_for(1min));
      EXPECT_EQ(migration.progress().chunks_copied, 0);
      neighbour.reset();
      TRY(reach(migration, Phase::retaining));
      neighbour = TRY(it.self.ports().disk.lock_volume("/"));
      migration.hurry(0);
      TRY(sleep_for(1min));
      EXPECT_TRUE(it.disk.environment());
      neighbour.reset();
      return reach(migration, Phase::finished);
    });
  });
}

TEST(VolumeTurn, IsGivenUpAfterHoursWithNoProgress) {
  simulate([](sim::Process& self) -> Result<void> {
    VolumeTurn first(self.ports(), "/");
    VolumeTurn second(self.ports(), "/");
    EXPECT_TRUE(first.try_take());
    TRY(sleep_for(5h));
    first.note_progress();
    TRY(sleep_for(5h));
    first.give_back_if_idle();
    EXPECT_FALSE(second.try_take());
    TRY(sleep_for(2h));
    first.give_back_if_idle();
    EXPECT_FALSE(first.try_take());
    EXPECT_TRUE(second.try_take());
    EXPECT_TRUE(VolumeTurn(self.ports(), "/cannot/be/locked").try_take());
    return {};
  });
}

TEST(Migration, RefusesAProofThatAFileHasFailedSince) {
  with_bridge(on_lmdb, [](Bridge& it) -> Result<void> {
    it.options.migration = {.bytes_per_second = space_for(4000), .retention = 0s};
    const std::string first = std::ranges::min(on_lmdb, {}, Address::hash);
    return it.beside_migration([&](Migration& migration) -> Result<void> {
      TRY(wait_for(
          [&] { return migration.progress().phase == Phase::verifying && migration.progress().done == 2; }));
      it.disk.rot_file(Address::of(first), it.self.world().workload());
      EXPECT_EQ(get(*it.store, first), first);
      TRY(reach(migration, Phase::finished, 1s));
      expect_only_files(it, on_lmdb);
      return {};
    });
  });
}

TEST(Migration, RefusesAProofThatARecordHasJoinedSince) {
  with_bridge(on_lmdb, [](Bridge& it) -> Result<void> {
    it.options.migration = {.bytes_per_second = space_for(4000), .retention = 0s};
    return it.beside_migration([&](Migration& migration) -> Result<void> {
      TRY(reach(migration, Phase::verifying));
      it.disk.plant_record(std::string(Address::of("late").view()), "late");
      TRY(reach(migration, Phase::finished, 1s));
      expect_only_files(it, std::array{std::string("late")});
      return {};
    });
  });
}

TEST(Migration, VerifiesAgainOnceItsProofHasExpired) {
  with_bridge(on_lmdb, [](Bridge& it) -> Result<void> {
    it.options.migration.retention = 0s;
    TaskGroup reader;
    Result<void> finished = it.beside_migration([&](Migration& migration) -> Result<void> {
      TRY(reach(migration, Phase::verifying, 10us));
      // A stalled read holds off the retirement for an hour, in which a file rots unseen.
      reader.spawn([&] { EXPECT_OK(it.store->with_lmdb({}, [](LmdbStore*) { return sleep_for(1h); })); });
      TRY(sleep_for(30min));
      it.disk.rot_file(Address::of(on_lmdb[0]), it.self.world().workload());
      return reach(migration, Phase::finished, 1s);
    });
    reader.join();
    expect_only_files(it, on_lmdb);
    return finished;
  });
}

TEST(Migration, KeepsTheMarkUntilAllElseIsDeleted) {
  with_bridge(on_lmdb, [](Bridge& it) -> Result<void> {
    it.options.migration.retention = 0s;
    TRY(it.files.create("/store/chunks.mdb/notes", true));
    TRY(it.files.create("/store/chunks.mdb/notes/mine", false));
    return it.beside_migration([&](Migration& migration) -> Result<void> {
      TRY(sleep_for(48h));
      EXPECT_EQ(migration.progress().phase, Phase::retrying);
      EXPECT_TRUE(scenarios::exists(it.self.host(), "/store/chunks.mdb.retired.1/RETIRED"));
      EXPECT_EQ(get(*it.store, on_lmdb[0]), on_lmdb[0]);
      EXPECT_GT(migration.progress().bytes_returned, 0);
      EXPECT_OK(it.self.ports().disk.lock_volume("/"));
      TRY(it.files.rename("/store/chunks.mdb.retired.1/notes", "/notes"));
      TRY(sleep_for(6min));
      expect_only_files(it, on_lmdb);
      return {};
    });
  });
}

TEST(Migration, NeverOpensAMarkedEnvironmentWhateverItsName) {
  with_bridge(on_lmdb, [](Bridge& it) -> Result<void> {
    TRY(it.store->retire([](LmdbStore&) { return Result<void>(); }));
    TRY(it.files.rename("/store/chunks.mdb.retired.1", "/store/chunks.mdb"));
    TRY(it.reopen());
    EXPECT_FAILS(Errc::not_found, get(*it.store, on_lmdb[0]));
    TRY(it.beside_migration([](Migration& migration) { return reach(migration, Phase::finished); }));
    expect_only_files(it, {});
    return {};
  });
}

TEST(Migration, TakesNothingElseForTheMark) {
  with_bridge(on_lmdb, [](Bridge& it) -> Result<void> {
    it.options.migration.retention = 0s;
    TRY(it.files.append(TRY(it.files.create("/store/chunks.mdb/RETIRED", false)), "since last year"));
    TRY(it.beside_migration([](Migration&) { return sleep_for(1h); }));
    EXPECT_EQ(it.disk.environment()->records.size(), on_lmdb.size());
    return {};
  });
}

}  // namespace
}  // namespace restante::chunks
