#include <fmt/core.h>

#include "core/transfer/digest.h"
#include "core/transfer/files/folder_files.h"
#include "tests/support/simulate.h"

namespace restante::transfer {
namespace {

constexpr mail::Uid maildir_messages = 20;

// The order of the names is not that of the UIDs.
std::string base_of(mail::Uid uid) { return fmt::format("{}.x", uid * 7 % maildir_messages); }
std::string text_of(mail::Uid uid) { return fmt::format("Subject: {}\r\n\r\n", uid); }

Result<void> write_maildir(Disk& disk) {
  std::string uids = "3 V77\n";
  TRY(disk.apply(DiskBatch().make_directory("/m").make_directory("/m/new").make_directory("/m/cur")));
  for (mail::Uid uid = 1; uid <= maildir_messages; ++uid) {
    TRY(disk.apply(DiskBatch().create("/m/new/" + base_of(uid), text_of(uid))));
    uids += fmt::format("{} :{}\n", uid, base_of(uid));
  }
  return disk.apply(DiskBatch().create("/m/dovecot-uidlist", uids));
}

// Returns the UIDs that it has expunged. Each of the others may get another name.
Result<std::set<mail::Uid>> act_as_a_mail_program(Disk& disk, Random& random) {
  std::set<mail::Uid> expunged;
  DiskBatch changes;
  for (mail::Uid uid = 1; uid <= maildir_messages; ++uid) {
    if (random.one_in(4)) {
      changes.remove("/m/new/" + base_of(*expunged.insert(uid).first));
    } else if (random.one_in(2)) {
      changes.rename("/m/new/" + base_of(uid), "/m/cur/" + base_of(uid) + ":2,S");
    }
  }
  TRY(disk.apply(changes));
  return expunged;
}

TEST(Maildir, FollowsFilesThatAreRenamedAfterItsListing) {
  simulate_seeds(20, [](sim::Process& self) -> Result<void> {
    Disk& disk = self.ports().disk;
    TRY(write_maildir(disk));
    Report report;
    const std::unique_ptr<FolderFiles> maildir = open_maildir({&disk, 2, 2}, "/m", {"new", "cur"}, report);
    const FolderListing listing = TRY(maildir->list());
    EXPECT_TRUE(listing.is_complete);
    EXPECT_EQ(listing.messages.size(), maildir_messages);

    const std::set<mail::Uid> expunged = TRY(act_as_a_mail_program(disk, self.world().workload()));
    Digests read;
    TRY(listing.messages.in_windows(maildir_messages,
                                    [&](std::span<const Listed> all) { return maildir->read(all, read); }));
    for (mail::Uid uid = 1; uid <= maildir_messages; ++uid) {
      Digest digest;
      digest.feed(text_of(uid));
      const Result<mail::BlobId>& found = read.of(uid - 1);
      EXPECT_TRUE(expunged.contains(uid) ? failed_with(found, Errc::not_found) : found == digest.finish())
          << uid;
    }
    return {};
  });
}

// A message that is passed over loses its UID for good.
TEST(Maildir, BlamesNoMessageForAListingThatFails) {
  int failures = 0;
  simulate_seeds(40, [&](sim::Process& self) -> Result<void> {
    Disk& disk = self.ports().disk;
    TRY(write_maildir(disk));
    Report report;
    const std::unique_ptr<FolderFiles> maildir = open_maildir({&disk, 1, 2}, "/m", {"new", "cur"}, report);
    const Listed first = TRY(Spool<Listed>::Cursor(TRY(maildir->list()).messages).take()).value_or(Listed());
    TRY(disk.apply(DiskBatch().remove("/m/" + first.location.file)));
    self.world().odds().disk_error = 500;
    Digests read;
    const Result<void> done = maildir->read({&first, 1}, read);
    failures += done ? 0 : 1;
    EXPECT_TRUE(!done || failed_with(read.of(0), Errc::not_found));
    return {};
  });
  EXPECT_GT(failures, 5);
}

}  // namespace
}  // namespace restante::transfer
