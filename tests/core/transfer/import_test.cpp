#include "core/transfer/import.h"

#include "core/mail/account/registry.h"
#include "core/transfer/account_hold.h"
#include "core/transfer/digest.h"
#include "core/transfer/files/file_source.h"
#include "core/transfer/import_journal.h"
#include "core/transfer/imported_folders.h"
#include "tests/core/mail/inbox.h"
#include "tests/core/repair/harms.h"
#include "tests/core/repair/scrubbing.h"

namespace restante::transfer {
namespace {

using mail::Inbox;
using testing::ElementsAre;

constexpr const char* first_letter = "A: first\r\n";
constexpr const char* delivered = "A: delivered here\r\n";
constexpr const char* theirs = "A: theirs\r\n";
constexpr const char* their_file = "/m/cur/b:2,T";

// What happens to a source during one import.
struct Trouble {
  std::optional<Errc> with_every_message;
  std::function<Result<void>()> before_listing;
  std::function<Result<void>()> after_listing;
  std::function<Result<void>()> before_reading;
  std::string unlisted_folder;
};

class Troubled final : public Source {
 public:
  Troubled(Source& source, const Trouble& trouble, Report& report)
      : source_(source), trouble_(trouble), report_(report) {}

  Result<Contents> contents() override {
    Contents contents = TRY(source_.contents());
    if (std::erase_if(contents.folders,
                      [this](const Folder& it) { return it.name == trouble_.unlisted_folder; }) > 0)
      report_.failure(trouble_.unlisted_folder, "it cannot be listed");
    return contents;
  }

  std::string place_of(const Listed& message) const override { return source_.place_of(message); }

  Result<FolderListing> open(const Folder& folder) override {
    if (trouble_.before_listing) TRY(trouble_.before_listing());
    Result<FolderListing> listing = source_.open(folder);
    if (trouble_.after_listing) TRY(trouble_.after_listing());
    return listing;
  }

  Result<void> read(std::span<const Listed> messages, Receiver& receiver) override {
    if (trouble_.before_reading) TRY(trouble_.before_reading());
    const std::optional<Errc> cause = trouble_.with_every_message;
    if (!cause) return source_.read(messages, receiver);
    for (std::size_t index = 0; index < messages.size(); ++index) TRY(receiver.end(index, fail(*cause)));
    return {};
  }

 private:
  Source& source_;
  const Trouble& trouble_;
  Report& report_;
};

Result<Report::Counts> import(Inbox& inbox, const ImportOptions& options, const Trouble& trouble = {}) {
  Report report;
  const auto files = open_file_source(Scratch::of(inbox.context), "/m", report);
  Troubled troubled(*files, trouble, report);
  TRY(import_mail(inbox.account, troubled, options, report));
  return report.counts;
}

Result<void> add_theirs(Disk& disk) {
  return disk.apply(DiskBatch().create(their_file, theirs).append("/m/dovecot-uidlist", "2 :b\n"));
}

// The source has `first` under UID 1, and so has the store.
void after_first_import(const std::function<Result<void>(Inbox&, Disk&)>& body) {
  Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
    Disk& disk = inbox.context.ports().disk;
    TRY(disk.apply(DiskBatch().make_directory("/m").make_directory("/m/cur").make_directory("/m/new")));
    TRY(disk.apply(
        DiskBatch().create("/m/cur/a:2,", first_letter).create("/m/dovecot-uidlist", "3 V77\n1 :a\n")));
    TRY(import(inbox, {}));
    return body(inbox, disk);
  });
}

// By rising UID, with a mark on those that are \Deleted.
std::vector<std::string> texts_in(Inbox& inbox) {
  std::vector<std::string> texts;
  const std::vector<mail::Message> messages = inbox.messages().value();
  texts.reserve(messages.size());
  for (const mail::Message& message : messages)
    texts.push_back((message.flags.has(mail::Flag::deleted) ? "T " : "") + inbox.read(message.blob).value());
  return texts;
}

TEST(AccountHold, DropsALockThatWasLeftUnderAFastClock) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    TRY(kim.account.update([&](mail::AccountEdit& edit) -> Result<void> {
      edit.header.lock = {kim.context.id() + 1, kim.context.now() + 1h, AccountHold::lifetime};
      return {};
    }));
    TRY(AccountHold::with(kim.account, [](AccountHold&) { return Result<void>(); }));
    TRY(sleep_for(1h));
    return without_value(kim.deliver("Subject: x\r\n\r\n"));
  });
}

TEST(AccountHold, OutlastsTheLockOfADeletionThatWasKilled) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    const mail::MailboxId old = TRY(create_mailbox(kim.account, "Old")).id;
    TRY(kim.account.update([&](mail::AccountEdit& edit) -> Result<void> {
      mail::MailboxEntry entry = TRY(edit.open_mailbox(old));
      entry.lock = {kim.context.id() + 1, kim.context.now(), mail::deletion_lock};
      edit.replace(entry, entry);
      return {};
    }));
    return AccountHold::with(kim.account,
                             [&](AccountHold&) { return delete_mailbox_if_unchanged(kim.account, old, 1); });
  });
}

TEST(ContestedUid, AMessageThatCannotBeReadComesWithTheNextImport) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    EXPECT_EQ(inbox.deliver(delivered), 2U);
    TRY(add_theirs(disk));
    const Report::Counts counts = TRY(import(inbox, {}, {Errc::io}));
    EXPECT_EQ(std::pair(counts.failures, counts.unchanged), std::pair(1UL, 1UL));
    EXPECT_THAT(texts_in(inbox), ElementsAre(first_letter, delivered));
    TRY(import(inbox, {}));
    EXPECT_THAT(texts_in(inbox), ElementsAre(first_letter, std::string("T ") + theirs, delivered));
    return {};
  });
}

TEST(ContestedUid, AMessageThatLeavesTheSourceDuringAnImportTakesNoOtherWithIt) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    EXPECT_EQ(inbox.deliver(delivered), 2U);
    TRY(add_theirs(disk));
    EXPECT_EQ(TRY(import(inbox, {.expunges = true}, {Errc::not_found})).failures, 0U);
    TRY(disk.apply(DiskBatch().remove(their_file)));
    EXPECT_EQ(TRY(import(inbox, {.expunges = true})).expunged, 0U);
    EXPECT_THAT(texts_in(inbox), ElementsAre(first_letter, delivered));
    return {};
  });
}

TEST(ContestedUid, TheMessageThatHasItHereIsStillKnownByItsKey) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    TRY(disk.apply(DiskBatch().create("/m/new/c", delivered)));
    TRY(import(inbox, {}));  // It has no UID there, and gets 2 here.
    TRY(add_theirs(disk));
    const Report::Counts counts = TRY(import(inbox, {.brings_back = true}, {Errc::io}));
    EXPECT_EQ(std::pair(counts.failures, counts.unchanged), std::pair(1UL, 2UL));
    return {};
  });
}

TEST(ContestedUid, ADeliveryIsDeferredForAsLongAsTheImportRuns) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    TRY(add_theirs(disk));
    const auto deliver_late = [&]() -> Result<void> {
      TRY(sleep_for(3 * AccountHold::lifetime));
      EXPECT_FAILS(Errc::busy, inbox.deliver(delivered));
      return {};
    };
    // A lock lets its own Context through.
    TRY(mail::Context::with(inbox.context.ports(), inbox.context.unchecked_store(), {},
                            [&](mail::Context& own) -> Result<void> {
                              Inbox importer{inbox.world, own, inbox.ref, {own, inbox.ref.account}};
                              TRY(import(importer, {}, {.before_reading = deliver_late}));
                              return {};
                            }));
    EXPECT_EQ(inbox.deliver(delivered), 3U);
    EXPECT_THAT(texts_in(inbox), ElementsAre(first_letter, std::string("T ") + theirs, delivered));
    return {};
  });
}

TEST(VanishedMaildir, IsNotTakenForAnEmptyOne) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    const auto vanish = [&] { return disk.apply(DiskBatch().rename("/m", "/away")); };
    EXPECT_EQ(TRY(import(inbox, {.expunges = true}, {.before_listing = vanish})).failures, 1U);
    EXPECT_THAT(texts_in(inbox), ElementsAre(first_letter));
    return {};
  });
}

TEST(VanishedMaildir, EndsTheCopyAndCostsNoMessageItsUid) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    TRY(add_theirs(disk));
    const auto vanish = [&] { return disk.apply(DiskBatch().rename("/m", "/away")); };
    EXPECT_TRUE(failed_with(import(inbox, {}, {.after_listing = vanish}), Errc::io));
    TRY(disk.apply(DiskBatch().rename("/away", "/m")));
    TRY(import(inbox, {}));
    EXPECT_EQ(TRY(inbox.messages()).back().uid, 2U);
    return {};
  });
}

TEST(RenamedFolder, ItsMailboxTakesNoMailOfItsSuccessorWhileItCannotBeListed) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    const auto add_plans = [&](int uid_validity, const char* text) {
      DiskBatch batch;
      batch.make_directory("/m/.Plans").make_directory("/m/.Plans/cur");
      batch.create(fmt::format("/m/.Plans/cur/{}:2,", uid_validity), text);
      return disk.apply(
          batch.create("/m/.Plans/dovecot-uidlist", fmt::format("3 V{0}\n1 :{0}\n", uid_validity)));
    };
    TRY(add_plans(78, first_letter));
    TRY(import(inbox, {}));
    TRY(disk.apply(DiskBatch().rename("/m/.Plans", "/m/.Done")));
    TRY(add_plans(79, theirs));

    // A run has died between moving the record and renaming the mailbox.
    ImportedFolders records = TRY(ImportedFolders::read(inbox.account));
    for (ImportedFolder record : records.all()) {
      if (record.name != "Plans") continue;
      const ImportedFolder former = record;
      record.place = "/m/.Done";
      ++record.renames;
      TRY(records.replace(former, record));
    }
    EXPECT_EQ(TRY(import(inbox, {}, {.unlisted_folder = "Done"})).copied, 0U);
    EXPECT_EQ(TRY(import(inbox, {})).copied, 1U);
    for (const char* name : {"Done", "Plans"})
      EXPECT_EQ(TRY(inbox.messages_of(TRY(find_mailbox(inbox.account, name)))).size(), 1U) << name;
    return {};
  });
}

TEST(RivalImport, KeepsWhatItHasBroughtSinceOurListing) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    const auto rival = [&]() -> Result<void> {
      TRY(add_theirs(disk));
      EXPECT_EQ(TRY(import(inbox, {})).copied, 1U);
      return {};
    };
    TRY(disk.apply(DiskBatch().remove("/m/cur/a:2,")));
    TRY(import(inbox, {.expunges = true}, {.after_listing = rival}));
    EXPECT_THAT(texts_in(inbox), ElementsAre(std::string("T ") + theirs));
    return {};
  });
}

// A MOVE adds the copy, and then removes the original. An import that has seen both takes one for spare.
TEST(RivalImport, KeepsACopyWhoseOriginalHasGoneSinceOurLook) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    TRY(disk.apply(DiskBatch().create("/m/new/c", delivered)));
    TRY(import(inbox, {}));
    TRY(copy_messages(inbox.context, inbox.ref, {2}, inbox.ref));
    bool has_moved = false;
    const auto end_the_move = [&]() -> Result<void> {
      if (std::exchange(has_moved, true)) return {};
      TRY(expunge(inbox.context, inbox.ref, {2}, mail::Expunge::all));
      TRY(import(inbox, {}));  // It notes the new UID.
      return {};
    };
    EXPECT_EQ(TRY(import(inbox, {.expunges = true}, {.before_reading = end_the_move})).failures, 1U);
    EXPECT_THAT(texts_in(inbox), ElementsAre(first_letter, delivered));
    EXPECT_EQ(TRY(import(inbox, {.expunges = true})).failures, 0U);
    EXPECT_THAT(texts_in(inbox), ElementsAre(first_letter, delivered));
    return {};
  });
}

TEST(ContestedUid, TwoMessagesOfOneSizeAndSecondAreTwo) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    EXPECT_EQ(inbox.deliver("A: ours..\r\n"), 2U);
    TRY(add_theirs(disk));
    TRY(disk.apply(DiskBatch().set_modified(their_file, TRY(inbox.messages()).back().received.utc)));
    EXPECT_EQ(TRY(import(inbox, {})).copied, 1U);
    EXPECT_THAT(texts_in(inbox), ElementsAre(first_letter, std::string("T ") + theirs, "A: ours..\r\n"));
    return {};
  });
}

TEST(Journal, NamesNoMessageByAUidThatARebuiltHeadHasGivenOutAgain) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    constexpr mail::Uid first_of_a_new_head = (1U << 20) + 1;
    TRY(disk.apply(DiskBatch()
                       .create(their_file, theirs)
                       .append("/m/dovecot-uidlist", std::to_string(first_of_a_new_head) + " :b\n")));
    TRY(import(inbox, {}));
    TRY(harm::drop(inbox.world.rados(), head_object(inbox.ref)));
    TRY(disk.apply(DiskBatch().remove(their_file)));
    return afresh(inbox, [](Inbox& fresh) -> Result<void> {
      TRY(scrub(fresh, true));
      EXPECT_EQ(fresh.deliver(delivered), mail::Uid{first_of_a_new_head});
      EXPECT_EQ(TRY(import(fresh, {.expunges = true})).expunged, 0U);
      EXPECT_THAT(texts_in(fresh), testing::Contains(delivered));
      return {};
    });
  });
}

// The source sets a flag, an import is killed after so many steps, and the source takes the flag back.
// Returns whether that import had ended before.
bool flip_a_flag_around_a_killed_import(std::uint64_t steps) {
  bool has_ended = false;
  Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
    sim::Host& host = inbox.world.add_host("host");
    const auto run = [&](const DiskBatch& change, std::optional<std::uint64_t> lifetime) -> Result<bool> {
      sim::Process& process = host.start("import", [&](sim::Process& self) {
        return mail::Context::with(self.ports(), self.rados(), {},
                                   [&](mail::Context& context) -> Result<void> {
                                     TRY(context.ports().disk.apply(change));
                                     if (lifetime) self.after_steps(*lifetime, [&self] { self.kill(); });
                                     Inbox own{inbox.world, context, inbox.ref, {context, inbox.ref.account}};
                                     return without_value(import(own, {}));
                                   });
      });
      TRY(process.wait_for_end());
      TRY(sleep_for(1h));
      return process.result().has_value();
    };
    TRY(run(DiskBatch().make_directory("/m").make_directory("/m/cur").create("/m/cur/a:2,", first_letter),
            {}));
    has_ended = TRY(run(DiskBatch().rename("/m/cur/a:2,", "/m/cur/a:2,T"), steps));
    TRY(run(DiskBatch().rename("/m/cur/a:2,T", "/m/cur/a:2,"), {}));
    EXPECT_THAT(texts_in(inbox), ElementsAre(first_letter)) << steps;
    return {};
  });
  return has_ended;
}

TEST(Journal, LetsTheSourceTakeBackAFlagThatAKilledImportHasBrought) {
  std::uint64_t steps = 1;
  while (!flip_a_flag_around_a_killed_import(steps) && !HasFailure()) ++steps;
  EXPECT_GT(steps, 10U);
}

TEST(Bookmark, OfTheFirstReleaseLeadsToAMailboxThatHasBeenRenamed) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    TRY(disk.apply(DiskBatch()
                       .make_directory("/m/.Work")
                       .make_directory("/m/.Work/cur")
                       .create("/m/.Work/cur/b:2,", theirs)));
    const mail::MailboxRef renamed = TRY(create_mailbox(inbox.account, "Old"));
    const std::string key =
        '~' + key_of(std::string("/m/.Work"), std::string("Work")).hex() + '/' + renamed.id.hex();
    TRY(mail::FrontEndIndex(inbox.account, transfer_index).write({{key, ""}}));
    for (const std::uint64_t copied : {1U, 0U}) EXPECT_EQ(TRY(import(inbox, {})).copied, copied);
    EXPECT_EQ(TRY(inbox.messages_of(renamed)).size(), 1U);
    EXPECT_FAILS(Errc::not_found, find_mailbox(inbox.account, "Work"));
    return {};
  });
}

}  // namespace
}  // namespace restante::transfer
