#include "real/posix_batch.h"

#include <sys/personality.h>

#include "tests/support/results.h"
#include "tests/support/temp_directory.h"

namespace restante::real {
namespace {

// uname() then says 2.6 to this thread.
Result<void> run_on_old_kernel(const DiskBatch& batch) {
  const int before = ::personality(UNAME26);
  EXPECT_NE(before, -1);
  Result<void> done = run_batch(batch);
  ::personality(static_cast<unsigned>(before));
  return done;
}

// /dev/null takes every write and fails every sync of its own, of which syncfs() says nothing.
TEST(PosixBatch, AnOldKernelCannotHideAFailedWriteBack) {
  const TempDirectory directory;
  EXPECT_FAILS(Errc::outcome_unknown,
               run_on_old_kernel(DiskBatch().append("/dev/null", "lost").sync_file_system(directory.path())));
}

TEST(PosixBatch, OnAnOldKernelADirectoryMayGoBeforeItsSync) {
  const TempDirectory directory;
  const std::string inner = directory.path() + "/inner";
  DiskBatch batch;
  batch.make_directory(inner)
      .create(inner + "/draft", "bytes")
      .rename(inner + "/draft", directory.path() + "/file");
  EXPECT_OK(run_on_old_kernel(batch.remove(inner).sync_file_system(directory.path())));
}

}  // namespace
}  // namespace restante::real
