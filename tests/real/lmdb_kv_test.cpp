#include "real/lmdb_kv.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "tests/support/run_real.h"
#include "tests/support/temp_directory.h"

namespace restante::real {
namespace {

// The first map holds 16 MiB. It has to grow in each of the two lives.
TEST(LmdbKv, GrowsItsMapAlsoAfterReopening) {
  const TempDirectory directory;
  run_real([&](Machine& machine) -> Result<void> {
    const auto value_for = [](std::string_view key) { return std::string(6 << 20, key.front()); };
    for (const std::string_view keys : {"abc", "defg"}) {
      const auto kv = TRY(open_lmdb(machine.loop(), directory.path()));
      in_parallel(keys.size(), [&](std::size_t i) {
        const std::string key(1, keys[i]);
        EXPECT_OK(kv->commit({{key, value_for(key)}}));
      });
    }
    const auto kv = TRY(open_lmdb(machine.loop(), directory.path()));
    std::string intact;
    TRY(kv->scan("", [&](std::string_view key, std::string_view value) {
      if (value == value_for(key)) intact += key;
      return true;
    }));
    EXPECT_EQ(intact, "abcdefg");
    return {};
  });
}

// LMDB writes its meta pages through a descriptor of their own, with O_DSYNC.
void break_meta_writes(const std::string& file) {
  const Descriptor read_only = open_path(file, O_RDONLY).value();
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int number = std::stoi(entry.path().filename());
    std::error_code gone;
    if (equivalent(entry.path(), file, gone) && (::fcntl(number, F_GETFL) & O_DSYNC) != 0)
      ::dup2(read_only.get(), number);
  }
}

TEST(LmdbKv, DoesNotCallItsRecordsDamagedAfterAFailedCommit) {
  const TempDirectory directory;
  run_real([&](Machine& machine) -> Result<void> {
    auto kv = TRY(open_lmdb(machine.loop(), directory.path()));
    TRY(kv->commit({{"a", "sound"}}));
    break_meta_writes(directory.path() + "/data.mdb");
    EXPECT_FAILS(Errc::io, kv->commit({{"b", "lost"}}));
    EXPECT_FAILS(Errc::io, kv->get("a"));
    kv = nullptr;
    EXPECT_EQ(TRY(TRY(open_lmdb(machine.loop(), directory.path()))->get("a")), "sound");
    return {};
  });
}

TEST(LmdbKv, RefusesAForeignFileAndLeavesItAlone) {
  const TempDirectory directory;
  run_real([&](Machine& machine) -> Result<void> {
    const std::string path = directory.path() + "/data.mdb";
    const std::string foreign(20'000, 'x');
    TRY(machine.ports().disk.apply(DiskBatch().create(path, foreign)));
    EXPECT_FAILS(Errc::corrupt, open_lmdb(machine.loop(), directory.path()));
    EXPECT_TRUE(machine.ports().disk.read_one({path, 0, 1 << 20}).value_or("") == foreign);
    return {};
  });
}

}  // namespace
}  // namespace restante::real
