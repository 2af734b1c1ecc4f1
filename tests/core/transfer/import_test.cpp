#include "core/transfer/import.h"

#include "core/transfer/files/file_source.h"
#include "tests/core/mail/inbox.h"

namespace restante::transfer {
namespace {

using mail::Inbox;
using testing::ElementsAre;

constexpr const char* first = "A: first\r\n";
constexpr const char* delivered = "A: delivered here\r\n";
constexpr const char* theirs = "A: theirs\r\n";
constexpr const char* their_file = "/m/cur/b:2,T";

// Lists like the source that it wraps, but can read no message.
class Unreadable final : public Source {
 public:
  Unreadable(Source& source, Errc cause) : source_(source), cause_(cause) {}

  Result<Contents> contents() override { return source_.contents(); }
  Result<FolderListing> open(const Folder& folder) override { return source_.open(folder); }
  std::string place_of(const Listed& message) const override { return source_.place_of(message); }
  Result<void> read(std::span<const Listed> messages, Receiver& receiver) override {
    for (std::size_t index = 0; index < messages.size(); ++index) TRY(receiver.end(index, fail(cause_)));
    return {};
  }

 private:
  Source& source_;
  Errc cause_;
};

Result<Report::Counts> import(Inbox& inbox, const ImportOptions& options, std::optional<Errc> trouble = {}) {
  Report report;
  const auto files = open_file_source(Scratch::of(inbox.context), "/m", report);
  Unreadable unreadable(*files, trouble.value_or(Errc::io));
  TRY(import_mail(inbox.account, trouble ? unreadable : *files, options, report));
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
    TRY(disk.apply(DiskBatch().create("/m/cur/a:2,", first).create("/m/dovecot-uidlist", "3 V77\n1 :a\n")));
    TRY(import(inbox, {}));
    return body(inbox, disk);
  });
}

// By rising UID, with a mark on those that are \Deleted.
std::vector<std::string> texts_in(Inbox& inbox) {
  std::vector<std::string> texts;
  for (const mail::Message& message : inbox.messages().value())
    texts.push_back((message.flags.has(mail::Flag::deleted) ? "T " : "") + inbox.read(message.blob).value());
  return texts;
}

TEST(ContestedUid, AMessageThatCannotBeReadComesWithTheNextImport) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    EXPECT_EQ(inbox.deliver(delivered), 2U);
    TRY(add_theirs(disk));
    const Report::Counts counts = TRY(import(inbox, {}, Errc::io));
    EXPECT_EQ(std::pair(counts.failures, counts.unchanged), std::pair(1UL, 1UL));
    EXPECT_THAT(texts_in(inbox), ElementsAre(first, delivered));
    TRY(import(inbox, {}));
    EXPECT_THAT(texts_in(inbox), ElementsAre(first, std::string("T ") + theirs, delivered));
    return {};
  });
}

TEST(ContestedUid, AMessageThatLeavesTheSourceDuringAnImportTakesNoOtherWithIt) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    EXPECT_EQ(inbox.deliver(delivered), 2U);
    TRY(add_theirs(disk));
    EXPECT_EQ(TRY(import(inbox, {.expunges = true}, Errc::not_found)).failures, 0U);
    TRY(disk.apply(DiskBatch().remove(their_file)));
    EXPECT_EQ(TRY(import(inbox, {.expunges = true})).expunged, 0U);
    EXPECT_THAT(texts_in(inbox), ElementsAre(first, delivered));
    return {};
  });
}

TEST(ContestedUid, TheMessageThatHasItHereIsStillKnownByItsKey) {
  after_first_import([](Inbox& inbox, Disk& disk) -> Result<void> {
    TRY(disk.apply(DiskBatch().create("/m/new/c", delivered)));
    TRY(import(inbox, {}));  // It has no UID there, and gets 2 here.
    TRY(add_theirs(disk));
    const Report::Counts counts = TRY(import(inbox, {.brings_back = true}, Errc::io));
    EXPECT_EQ(std::pair(counts.failures, counts.unchanged), std::pair(1UL, 2UL));
    return {};
  });
}

}  // namespace
}  // namespace restante::transfer
