#include "tests/core/chunks/stores.h"

namespace restante::chunks {
namespace {

const std::vector<std::string> old = numbered_chunks(4);

TEST(ChunkStore, GivesRivalWritersOneFile) {
  with_bridge({}, [](Bridge& it) -> Result<void> {
    in_parallel(16, [&](std::size_t) { EXPECT_OK(put(*it.store, "same")); });
    const auto file = it.disk.file_of(Address::of("same"));
    it.files.set_capacity(it.files.used_bytes());
    TRY(put(*it.store, "same"));  // Which takes no room.
    EXPECT_EQ(it.disk.file_of(Address::of("same")), file);
    EXPECT_EQ(TRY(it.store->page({}, 10)).size(), 1);
    EXPECT_THAT(TRY(it.files.find_directory("/store/chunks.tmp"))->entries, ::testing::IsEmpty());
    return {};
  });
}

TEST(ChunkStore, RemovalOutlastsEveryWriteInFlight) {
  with_bridge(old, [](Bridge& it) -> Result<void> {
    const std::vector address{Address::of(old[0])};
    TaskGroup writers;
    writers.spawn([&] { EXPECT_OK(it.store->copy(address, 0)); });
    writers.spawn([&] { EXPECT_OK(put(*it.store, old[0])); });
    writers.spawn([&] { EXPECT_OK(put(*it.store, old[0])); });
    TRY(sleep_for(1us));
    writers.cancel();  // A caller that goes away does not free the address.
    EXPECT_OK(it.store->remove(address));
    writers.join();
    EXPECT_OK(it.store->copy(address, 0));  // From a plan that is older than the removal.
    EXPECT_FAILS(Errc::not_found, get(*it.store, old[0]));
    return {};
  });
}

TEST(ChunkStore, RivalPutsCannotCrossTheReserveTogether) {
  with_bridge({}, [](Bridge& it) -> Result<void> {
    it.files.set_capacity(it.files.used_bytes() + it.options.reserve_bytes + 3 * space_for(4000));
    const std::vector<std::string> chunks = numbered_chunks(10);
    in_parallel(10, [&](std::size_t i) { EXPECT_OK(tolerate(Errc::no_space, put(*it.store, chunks[i]))); });
    EXPECT_GE(it.files.free_bytes(), it.options.reserve_bytes);
    EXPECT_THAT(TRY(it.store->page({}, 10)).size(), ::testing::AllOf(::testing::Ge(1), ::testing::Le(3)));
    return {};
  });
}

TEST(ChunkStore, KeepsRollbackCopiesOnlyWhereLmdbHasRoom) {
  with_bridge(old, [](Bridge& it) -> Result<void> {
    const std::uint64_t pinned = it.disk.environment()->allocated;
    const std::string first(4000, 'a');
    const std::string second(4000, 'b');
    TRY(put(*it.store, first));
    TRY(remove(*it.store, old[0]));
    TRY(put(*it.store, second));
    EXPECT_FALSE(it.disk.has_sound_record(Address::of(first), first));
    EXPECT_TRUE(it.disk.has_sound_record(Address::of(second), second));
    EXPECT_TRUE(it.disk.has_sound_file(Address::of(first), first));
    EXPECT_EQ(it.disk.environment()->allocated, pinned);
    return {};
  });
}

TEST(ChunkStore, NeverTakesAFailedReadForDamageOrAbsence) {
  with_bridge({}, [](Bridge& it) -> Result<void> {
    const std::vector address{Address::of("abc")};
    TRY(put(*it.store, "abc"));
    TRY(it.store->files().load_index());
    it.self.world().odds().disk_error = 1;
    EXPECT_FAILS(Errc::io, it.store->mend(address).front());
    EXPECT_NE(outcome(put(*it.store, "abc")), "ok");
    it.self.world().odds() = {};
    EXPECT_TRUE(it.disk.has_sound_file(address[0], "abc"));
    EXPECT_EQ(it.store->holds(address[0]), false);
    EXPECT_EQ(it.store->mend(address).front(), "abc");
    EXPECT_EQ(it.store->holds(address[0]), true);
    return {};
  });
}

TEST(ChunkStore, NamesNoFileThatAnotherBatchsFailedSyncHasSpoilt) {
  const std::vector<std::string> chunks = numbered_chunks(24);
  int failures = 0;
  simulate_seeds(150, [&](sim::Process& self) -> Result<void> {
    Bridge it(self);
    TRY(it.fill({}));
    self.world().odds().disk_error = 40;
    in_parallel(4, [&](std::size_t own) {
      std::vector<Chunk> batch;
      for (const std::string& bytes : std::span(chunks).subspan(6 * own, 6))
        batch.push_back({Address::of(bytes), bytes});
      (void)it.store->put(batch);
    });
    failures += it.store->failure() ? 1 : 0;
    it.files.sync_everything();
    it.files.power_cut(sim::FileSystem::Loss::everything);
    for (const std::string& bytes : chunks)
      EXPECT_TRUE(!it.disk.file_of(Address::of(bytes)) || it.disk.has_sound_file(Address::of(bytes), bytes));
    return {};
  });
  EXPECT_GT(failures, 5);
}

TEST(ChunkStore, AFailedRollbackCopyStopsOnlyRemovals) {
  with_bridge(old, [](Bridge& it) -> Result<void> {
    TRY(remove(*it.store, old[0]));
    scenarios::as_soon_as(
        it.self, [&] { return it.store->changes() > 1; }, [&] { it.self.world().odds().disk_error = 1; });
    TRY(put(*it.store, "new"));
    it.self.world().odds() = {};
    TRY(put(*it.store, "newer"));
    EXPECT_FAILS(Errc::io, remove(*it.store, "new"));
    it.options.migration.retention = 0s;
    TRY(it.beside_migration([](Migration&) { return sleep_for(1min); }));
    return remove(*it.store, "new");
  });
}

TEST(ChunkStore, OpensLmdbAgainAfterARollbackCopyHasLeftItUnreadable) {
  with_bridge(old, [](Bridge& it) -> Result<void> {
    TRY(remove(*it.store, old[0]));
    const auto awaits_its_sync = [&] { return it.disk.environment()->records.size() == old.size(); };
    scenarios::as_soon_as(it.self, awaits_its_sync, [&] { it.self.world().odds().disk_error = 1; });
    TRY(put(*it.store, "new"));
    it.self.world().odds() = {};
    EXPECT_FAILS(Errc::io, get(*it.store, old[1]));
    TRY(it.store->recover());
    EXPECT_EQ(get(*it.store, old[1]), old[1]);
    return {};
  });
}

TEST(ChunkStore, AnOfferRepairsARottenRecord) {
  with_bridge(old, [](Bridge& it) -> Result<void> {
    it.disk.plant_record(std::string(Address::of(old[0]).view()), "rot");
    EXPECT_FAILS(Errc::corrupt, get(*it.store, old[0]));
    EXPECT_EQ(it.store->damaged(), std::vector{Address::of(old[0])});
    TRY(put(*it.store, old[0]));
    EXPECT_EQ(get(*it.store, old[0]), old[0]);
    EXPECT_EQ(it.store->damaged(), std::vector<Address>());
    return {};
  });
}

TEST(ChunkStore, IndexSeesWhatChangesWhileItLoads) {
  with_bridge({}, [](Bridge& it) -> Result<void> {
    const std::vector<std::string> chunks = numbered_chunks(40);
    for (std::size_t i = 0; i < 20; ++i) TRY(put(*it.store, chunks[i]));
    in_parallel(41, [&](std::size_t i) {
      EXPECT_OK(sleep_for(100us * (i % 20)));
      EXPECT_OK(i < 20 ? remove(*it.store, chunks[i]) : Result<void>());
      EXPECT_OK(i == 40 ? it.store->files().load_index() : Result<void>());
      EXPECT_OK(i >= 20 && i < 40 ? put(*it.store, chunks[i]) : Result<void>());
    });
    for (std::size_t i = 0; i < 40; ++i)
      EXPECT_EQ(it.store->files().claims(Address::of(chunks[i])), i >= 20) << i;
    return {};
  });
}

TEST(ChunkStore, RestoresAShardThatWasDroppedAsEmpty) {
  with_bridge({}, [](Bridge& it) -> Result<void> {
    TRY(it.files.remove("/store/chunks/85"));
    TRY(it.reopen());
    TRY(put(*it.store, "abc"));
    TRY(it.reopen());
    EXPECT_EQ(get(*it.store, "abc"), "abc");
    return {};
  });
}

TEST(ChunkStore, SaysNothingOfChunksInAnEnvironmentThatItCannotClassify) {
  with_bridge(old, [](Bridge& it) -> Result<void> {
    TRY(put(*it.store, "new"));
    TRY(it.files.create("/store/chunks.mdb/RETIRED", true));
    TRY(it.reopen());
    EXPECT_EQ(get(*it.store, "new"), "new");
    EXPECT_FAILS(Errc::unavailable, get(*it.store, old[0]));
    EXPECT_FAILS(Errc::unavailable, remove(*it.store, "new"));
    EXPECT_FAILS(Errc::unavailable, it.store->is_empty());
    return it.beside_migration([&](Migration& migration) -> Result<void> {
      TRY(sleep_for(10h));
      EXPECT_EQ(migration.progress().phase, Phase::retrying);
      EXPECT_OK(it.self.ports().disk.lock_volume("/"));
      TRY(it.files.remove("/store/chunks.mdb/RETIRED"));
      TRY(sleep_for(6min));  // With no restart.
      EXPECT_EQ(get(*it.store, old[0]), old[0]);
      return {};
    });
  });
}

TEST(ChunkStore, RetirementWaitsForReadsAndReadsDoNotStarveIt) {
  with_bridge(old, [](Bridge& it) -> Result<void> {
    int reading = 0;
    bool is_approved = false;
    return with_tasks([&](TaskGroup& readers) -> Result<void> {
      for (int reader = 0; reader < 4; ++reader) {
        readers.spawn([&] {
          while (!is_approved) {
            ++reading;
            const Content content = get(*it.store, old[0]);
            EXPECT_TRUE(is_approved || content == old[0]);
          }
        });
      }
      TRY(sleep_for(1ms));
      const int begun = reading;
      int begun_by_then = 0;
      TRY(it.store->retire([&](LmdbStore&) -> Result<void> {
        begun_by_then = reading;
        is_approved = true;
        return {};
      }));
      EXPECT_EQ(begun_by_then, begun + 4);  // Each has ended its read, and waits with the next.
      return {};
    });
  });
}

}  // namespace
}  // namespace restante::chunks
