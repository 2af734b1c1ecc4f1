#include <fmt/core.h>

#include "core/transfer/files/folder_files.h"
#include "tests/support/simulate.h"

namespace restante::transfer {
namespace {

constexpr int mbox_messages = 12;

// All of one size, so that a reader cannot tell from their bytes that they have moved.
std::string mbox_from(int first) {
  std::string file;
  for (int number = first; number < mbox_messages; ++number)
    file += fmt::format("From kim\nSubject: {:2}\n\n{:x>60000}\n\n", number, "");
  return file;
}

// A scan that goes on in the new file skips a message that was there all along.
TEST(Mbox, IsNotListedAsCompleteIfItIsRewrittenMeanwhile) {
  int skips = 0;
  simulate_seeds(30, [&](sim::Process& self) -> Result<void> {
    Disk& disk = self.ports().disk;
    TRY(disk.apply(DiskBatch().create("/box", mbox_from(0)).create("/shorter", mbox_from(1))));
    Report report;
    const auto list = [&] { return open_mbox({&disk}, "/box", report)->list(); };
    const auto first_key = [](const FolderListing& listing) {
      return Spool<Listed>::Cursor(listing.messages).take().value().value_or(Listed()).key;
    };
    const Instant began = deadline_in(0s);
    const FolderListing before = TRY(list());
    EXPECT_TRUE(before.is_complete);

    TaskGroup mail_program;
    mail_program.spawn([&, pause = (deadline_in(0s) - began) / 3] {
      EXPECT_OK(sleep_for(pause));
      EXPECT_OK(disk.apply(DiskBatch().rename("/shorter", "/box")));
    });
    const FolderListing meanwhile = TRY(list());
    mail_program.join();
    const bool skipped =
        first_key(meanwhile) == first_key(before) && meanwhile.messages.size() < mbox_messages;
    EXPECT_FALSE(skipped && meanwhile.is_complete);
    skips += skipped ? 1 : 0;
    return {};
  });
  EXPECT_GT(skips, 3);
}

}  // namespace
}  // namespace restante::transfer
