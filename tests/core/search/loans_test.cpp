// A copy borrows the document of its original.

#include "core/index/commit_protocol.h"
#include "core/search/indexer.h"
#include "core/search/substrings.h"
#include "tests/core/mail/inbox.h"

namespace restante::search {
namespace {

using mail::Inbox;
using mail::MailboxRef;
using mail::UidSet;

constexpr int words = 3;

class Borrowing {
 public:
  Borrowing(Inbox& inbox, const Options& options) : inbox_(inbox), service_(inbox.context, options) {}

  Result<void> deliver(int count) {
    for (int i = 0; i < count; ++i) TRY(inbox_.deliver(fmt::format("\r\nword{}", delivered_++ % words)));
    return {};
  }

  // Returns how many messages it has read.
  Result<int> index(Task task = Task::update) {
    TRY(sleep_for(1s));
    int read = 0;
    TRY(complete_index(service_, inbox_.account, task, [&] { ++read; }));
    return read;
  }

  Result<std::uint64_t> stored_documents() {
    TRY(index(Task::purge));
    index::ObjectStorage storage = service_.storage_of(inbox_.ref.account);
    std::uint64_t count = 0;
    for (const auto latest = TRY(index::open_latest(storage));
         const index::Segment& it : latest.value().segments)
      count += it.documents;
    return count;
  }

  // The index alone must give the answers.
  Result<void> check(const MailboxRef& mailbox) {
    mail::MailboxView view = TRY(mail::MailboxView::open(inbox_.context, mailbox));
    for (int word = 0; word < words; ++word) {
      const TextKey key{.text = fmt::format("WORD{}", word)};
      const Verdict verdict = TRY(look_up(service_, {&view, view.uids()}, {&key, 1})).front();
      for (const mail::Message& it : TRY(inbox_.messages_of(mailbox)))
        EXPECT_EQ(verdict.on(it.uid), TRY(inbox_.read(it.blob)).ends_with(std::to_string(word))) << it.uid;
    }
    return {};
  }

 private:
  Inbox& inbox_;
  Service service_;
  int delivered_ = 0;
};

TEST(Copies, AreNotReadAgainAndTheirWordsGoWithTheLast) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    Borrowing it(inbox, {});
    const MailboxRef a = TRY(create_mailbox(inbox.account, "A"));
    const MailboxRef b = TRY(create_mailbox(inbox.account, "B"));
    TRY(it.deliver(10));
    EXPECT_EQ(it.index(), 10);
    TRY(copy_messages(inbox.context, inbox.ref, {1, 2, 3, 7}, a));
    TRY(move_messages(inbox.context, inbox.ref, UidSet::from(1), a));
    TRY(move_messages(inbox.context, a, {2, 9}, b));
    EXPECT_EQ(it.index(), 0);
    TRY(it.check(a));
    TRY(it.check(b));
    EXPECT_EQ(it.stored_documents(), 10U);
    TRY(delete_mailbox(inbox.account, "A"));
    EXPECT_EQ(it.stored_documents(), 2U);
    TRY(it.check(b));
    TRY(expunge(inbox.context, b, {1}, mail::Expunge::all));
    EXPECT_EQ(it.stored_documents(), 1U);
    TRY(it.index(Task::rebuild));
    EXPECT_EQ(it.stored_documents(), 1U);
    return it.check(b);
  });
}

Result<void> shuffle_mail(Inbox& inbox) {
  Random& random = inbox.world.workload();
  Borrowing it(inbox, {.flush_bytes = random.between(1, 40'000), .lent_runs = random.below(12)});
  const std::vector boxes{inbox.ref, TRY(create_mailbox(inbox.account, "A")),
                          TRY(create_mailbox(inbox.account, "B"))};
  for (int step = 0; step < 40; ++step) {
    const MailboxRef& from = random.pick(boxes);
    UidSet some;
    for (const mail::Message& message : TRY(inbox.messages_of(from))) {
      if (random.one_in(2) && some.size() < 8) some.append(message.uid);
    }
    const std::uint64_t choice = random.below(6);
    if (choice == 0) TRY(it.deliver(3));
    if (choice == 1) TRY(copy_messages(inbox.context, from, some, random.pick(boxes)));
    if (choice == 2 || choice == 3) TRY(move_messages(inbox.context, from, some, random.pick(boxes)));
    if (choice == 4) TRY(expunge(inbox.context, from, some, mail::Expunge::all));
    if (choice < 5) continue;
    TRY(it.index(random.one_in(6) ? Task::rebuild : Task::update));
    for (const MailboxRef& mailbox : boxes) TRY(it.check(mailbox));
  }
  for (const MailboxRef& mailbox : boxes)
    TRY(expunge(inbox.context, mailbox, UidSet::from(1), mail::Expunge::all));
  EXPECT_EQ(it.stored_documents(), 0U);
  return {};
}

TEST(Copies, AreFoundAfterAnyMovesAndLeaveNothingBehind) {
  for (std::uint64_t seed = 1; seed <= 60 && !HasFailure(); ++seed) Inbox::with({}, shuffle_mail, seed);
}

}  // namespace
}  // namespace restante::search
