#include <fmt/core.h>

#include "core/mail/write/flag_change.h"
#include "core/transfer/files/file_source.h"
#include "core/transfer/import.h"
#include "tests/core/mail/inbox.h"

namespace restante::transfer {
namespace {

using mail::Inbox;

using Copy = std::pair<std::string, bool>;  // Its subject, and whether it is \Seen.

// An mbox full of identical messages, as an MTA appends to it and an IMAP server rewrites it.
class Mbox {
 public:
  void change(Random& random) {
    if (messages_.empty() || random.one_in(3)) {
      messages_.push_back({.copy = {random.one_in(4) ? "rare" : "a", random.one_in(2)}});
    } else if (random.one_in(3)) {
      messages_.erase(messages_.begin() + static_cast<std::ptrdiff_t>(random.below(messages_.size())));
    } else if (random.one_in(2)) {
      random.pick(messages_).copy.second ^= true;
    } else if (random.one_in(6)) {
      ++uid_validity_;
      last_uid_ = 0;
      for (Message& it : messages_) it.uid = 0;
    }
    if (random.one_in(4)) return;
    for (Message& it : messages_) it.uid = it.uid != 0 ? it.uid : ++last_uid_;
  }

  std::string text() const {
    std::string file = fmt::format("From server\nX-IMAP: {} {}\n\n\n", uid_validity_, last_uid_);
    for (const auto& [copy, uid] : messages_) {
      file += fmt::format("From kim\nSubject: {}\nStatus: {}\n{}\nx\n\n", copy.first,
                          copy.second ? "RO" : "O", uid != 0 ? fmt::format("X-UID: {}\n", uid) : "");
    }
    return file;
  }

  std::multiset<Copy> copies() const {
    std::multiset<Copy> all;
    for (const Message& it : messages_) all.insert(it.copy);
    return all;
  }

 private:
  struct Message {
    Copy copy;
    mail::Uid uid = 0;
  };

  std::vector<Message> messages_;
  std::uint32_t uid_validity_ = 77;
  mail::Uid last_uid_ = 0;
};

Result<Report::Counts> import(Inbox& inbox, const std::string& mbox, bool expunges) {
  TRY(inbox.context.ports().disk.apply(DiskBatch().create("/new", mbox).rename("/new", "/INBOX")));
  Report report;
  const auto source = open_file_source(Scratch::of(inbox.context), "/INBOX", report);
  TRY(import_mail(inbox.account, *source, {.expunges = expunges}, report));
  return report.counts;
}

Result<std::multiset<Copy>> copies_in(Inbox& inbox) {
  std::multiset<Copy> all;
  for (const mail::Message& it : TRY(inbox.messages())) {
    const std::string from_subject = TRY(inbox.read(it.blob)).substr(sizeof "Subject:");
    all.emplace(from_subject.substr(0, from_subject.find('\r')), it.flags.has(mail::Flag::seen));
  }
  return all;
}

Result<void> follow_a_changing_mbox(Inbox& inbox) {
  Random& random = inbox.context.ports().random;
  Mbox mbox;
  std::string history;
  for (int round = 0; round < 12 && !testing::Test::HasFailure(); ++round) {
    for (auto changes = random.between(1, 4); changes > 0; --changes) mbox.change(random);
    const bool expunges = !random.one_in(3);
    history += fmt::format("=== expunges: {}\n{}", expunges, mbox.text());
    const Report::Counts counts = TRY(import(inbox, mbox.text(), expunges));
    EXPECT_EQ(counts.failures, counts.shortfalls) << history;  // Not all can keep their UIDs.
    const std::multiset<Copy> here = TRY(copies_in(inbox));
    EXPECT_TRUE(expunges ? here == mbox.copies() : std::ranges::includes(here, mbox.copies())) << history;
    const Report::Counts again = TRY(import(inbox, mbox.text(), expunges));
    EXPECT_EQ(again.copied + again.reflagged + again.expunged, 0U) << history;
  }
  return {};
}

TEST(Twins, PassOnTheFlagsThatWereSetHereWhenOneLeavesTheSource) {
  for (const mail::Uid flagged : {1U, 2U}) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      const std::string twin = "From kim\nSubject: a\n\nx\n\n";
      TRY(import(inbox, twin + twin, false));
      mail::FlagRequest request{.uids = {flagged}};
      request.edit.flags.add(mail::Flag::seen);
      TRY(change_flags(inbox.context, inbox.ref, {&request, 1}));
      EXPECT_EQ(TRY(import(inbox, twin, true)).expunged, 1U);
      EXPECT_THAT(TRY(copies_in(inbox)), testing::ElementsAre(Copy("a", true)));
      return {};
    });
  }
}

TEST(Twins, AreAsManyHereAsInTheSourceWhicheverOfThemComeAndGo) {
  for (std::uint64_t seed = 1; seed <= 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Inbox::with({}, follow_a_changing_mbox, seed);
  }
}

}  // namespace
}  // namespace restante::transfer
