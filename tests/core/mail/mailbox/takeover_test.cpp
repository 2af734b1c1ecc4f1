// What an import and a backup need of a mailbox and an account.

#include "core/mail/mailbox/uid_validity.h"
#include "core/mail/write/mailbox_change.h"
#include "core/mail/write/removal_pause.h"
#include "tests/core/mail/inbox.h"

namespace restante::mail {
namespace {

Result<void> add_at(Inbox& inbox, Uid uid, std::optional<std::uint32_t> uid_validity = {}) {
  Upload upload(inbox.context, {&inbox.ref, 1});
  upload.write("mail");
  upload.end_message({}, {});
  TRY(upload.commit_as([&](MailboxEdit& edit, std::span<const Message> messages) -> Result<void> {
    if (uid_validity) edit.continue_from(*uid_validity, 5000);
    TRY(edit.skip_to(uid));
    TRY(edit.add(messages.front()));
    return {};
  }));
  return sleep_for(1s);
}

TEST(Mailbox, SkippedUidsAreGapsWithinAndAcrossShards) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    Inbox::with(
        {.shard_uids = 4, .fold_at = 3},
        [](Inbox& inbox) -> Result<void> {
          Random& random = inbox.world.workload();
          UidSet expected;
          for (Uid uid = 0; expected.size() < 12;) {
            uid += static_cast<Uid>(random.between(1, random.one_in(4) ? 1'000'000 : 5));
            TRY(add_at(inbox, uid));
            expected.append(uid);
            EXPECT_EQ(TRY(MailboxView::open(inbox.context, inbox.ref)).uids(), expected);
          }
          EXPECT_EQ(TRY(inbox.messages()).size(), 12U);
          return {};
        },
        seed);
  }
}

TEST(Mailbox, ContinuesAnotherAndTellsAnOldClientWhatIsMissing) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(add_at(inbox, 7, 77));
    MailboxView view = TRY(MailboxView::open(inbox.context, inbox.ref));
    EXPECT_EQ(view.header().uid_validity, 77U);
    EXPECT_GT(TRY(inbox.messages()).front().modseq, 5000U);
    EXPECT_EQ(TRY(view.vanished_since(4000)), UidSet::between(1, 6));
    return {};
  });
}

TEST(UidValidity, IsNotClaimedForANameThatMayHaveHadIt) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    constexpr std::uint32_t foreign = 4'000'000'000;
    EXPECT_EQ(claim_uid_validity(inbox.account, "Work", foreign), true);
    const MailboxRef work = TRY(create_mailbox(inbox.account, "Work"));
    EXPECT_GT(TRY(Mailbox(inbox.context, work).read_header()).uid_validity, foreign);
    TRY(rename_mailbox(inbox.account, "Work", "Old"));
    TRY(delete_mailbox(inbox.account, "Old"));
    for (const char* name : {"Work", "Old"})
      EXPECT_EQ(claim_uid_validity(inbox.account, name, foreign), false);
    EXPECT_EQ(claim_uid_validity(inbox.account, "Other", foreign), true);
    EXPECT_EQ(claim_uid_validity(inbox.account, "Other", UINT32_MAX), false);
    return {};
  });
}

TEST(UidValidity, IsRenewedForANameUnderWhichAnotherMailboxHasHadIt) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    const auto uid_validity_of = [&](const std::string& name) -> Result<std::uint32_t> {
      return TRY(Mailbox(inbox.context, TRY(find_mailbox(inbox.account, name))).read_header()).uid_validity;
    };
    for (const char* name : {"A", "B"}) {
      Inbox folder{inbox.world, inbox.context, TRY(create_mailbox(inbox.account, name)), inbox.account};
      TRY(add_at(folder, 1, 77));
    }
    TRY(rename_mailbox(inbox.account, "A", "C"));
    TRY(rename_mailbox(inbox.account, "C", "A"));
    EXPECT_EQ(uid_validity_of("A"), 77U);
    TRY(delete_mailbox(inbox.account, "A"));
    TRY(rename_mailbox(inbox.account, "B", "A"));
    EXPECT_GT(TRY(uid_validity_of("A")), 77U);
    EXPECT_EQ(TRY(inbox.messages_of(TRY(find_mailbox(inbox.account, "A")))).size(), 1U);
    return {};
  });
}

TEST(RemovalPause, LetsDeliveriesPassAndHoldsAnExpungeForSecondsAtMost) {
  for (const Duration length : {Duration(2s), Duration(20s)}) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      TRY(inbox.deliver("one"));
      return with_tasks([&](TaskGroup& tasks) -> Result<void> {
        const Result<bool> has_held = with_removal_pause(inbox.account, [&]() -> Result<void> {
          tasks.spawn([&] { EXPECT_OK(expunge(inbox.context, inbox.ref, {1}, Expunge::all)); });
          TRY(inbox.deliver("two"));
          TRY(sleep_for(length));
          EXPECT_EQ(TRY(inbox.messages()).size(), length == 2s ? 2U : 1U);
          return {};
        });
        tasks.join();
        EXPECT_EQ(has_held, length == 2s);
        EXPECT_EQ(TRY(inbox.messages()).size(), 1U);
        return {};
      });
    });
  }
}

}  // namespace
}  // namespace restante::mail
