#include "real/lmdb_kv.h"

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
