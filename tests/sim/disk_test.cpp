#include <set>

#include "io/task_group.h"
#include "tests/sim/hosts.h"

namespace restante::sim {
namespace {

TEST(SimDisk, WhatAFailedSyncCoveredReadsBackUntilThePowerFails) {
  for (const DiskBatch& sync : {DiskBatch().sync_file("/f"), DiskBatch().sync_file_system("/")}) {
    simulate_seeds(20, [&](Process& self) -> Result<void> {
      Host& host = self.world().add_host("host");
      TRY(apply_on(host, DiskBatch().create("/f", "safe").sync_file_system("/").append("/f", " doomed")));
      self.world().odds().disk_error = 1;
      EXPECT_FAILS(Errc::outcome_unknown, apply_on(host, sync));
      self.world().odds().disk_error = 0;
      EXPECT_OK(apply_on(host, sync));
      EXPECT_EQ(content(host, "/f"), "safe doomed");
      host.power_cut();
      EXPECT_THAT(content(host, "/f"), ::testing::StartsWith("safe"));
      EXPECT_NE(content(host, "/f"), "safe doomed");
      return {};
    });
  }
}

TEST(SimDisk, ABatchLearnsThatAnothersSyncHasSpoiltWhatItWrote) {
  for (const bool is_one_file : {true, false}) {
    simulate([&](Process& self) -> Result<void> {
      Disk& disk = self.ports().disk;
      FileSystem& files = self.host().file_system();
      DiskBatch batch;
      batch.create("/f", "doomed");
      for (int i = 0; i < 100; ++i) batch.make_directory("/slow");
      is_one_file ? batch.sync_file("/f") : batch.sync_file_system("/");
      in_parallel(2, [&](std::size_t own) {
        if (own == 0) {
          EXPECT_FAILS(Errc::outcome_unknown, disk.apply(batch));
          return;
        }
        while (!files.find("/slow")) EXPECT_OK(sleep_for(10us));
        files.fail_sync_of_everything();
      });
      return {};
    });
  }
}

TEST(SimDisk, AFailedWriteLeavesAnyPrefix) {
  std::set<std::string> seen;
  simulate_seeds(30, [&](Process& self) -> Result<void> {
    self.world().odds().disk_error = 1;
    EXPECT_FAILS(Errc::io, self.ports().disk.apply(DiskBatch().create("/f", "ab")));
    EXPECT_FAILS(Errc::io, self.ports().disk.read_one({"/f"}));
    seen.insert(content(self.host(), "/f"));
    return {};
  });
  EXPECT_THAT(seen, ::testing::ElementsAre("", "a", "ab"));
}

TEST(SimDisk, AFullDiskRefusesBytesUntilAFileGoes) {
  simulate([](Process& self) -> Result<void> {
    Disk& disk = self.ports().disk;
    const std::string block(4096, 'x');
    self.host().file_system().set_capacity(2 * block.size());
    TRY(disk.apply(DiskBatch().create("/a", block).create("/b", "x")));
    EXPECT_EQ(disk.free_bytes("/").value_or(1), 0U);
    EXPECT_FAILS(Errc::no_space, disk.apply(DiskBatch().append("/a", "x")));
    EXPECT_EQ(content(self.host(), "/a"), block);
    TRY(disk.apply(DiskBatch().rename("/a", "/b")));
    EXPECT_OK(disk.apply(DiskBatch().append("/b", "x").remove("/b")));
    EXPECT_EQ(disk.free_bytes("/").value_or(0), 2 * block.size());
    return {};
  });
}

}  // namespace
}  // namespace restante::sim
