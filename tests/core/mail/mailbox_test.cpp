#include "core/mail/flag_change.h"
#include "tests/core/mail/inbox.h"

namespace restante::mail {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

const FlagEdit mark_seen{.flags = {.system = std::to_underlying(Flag::seen)}};

TEST(Mailbox, ItsHeadStaysSmallAndKeepsTheCounts) {
  Inbox::with({.shard_uids = 4, .fold_at = 3}, [](Inbox& inbox) -> Result<void> {
    for (Uid uid = 1; uid <= 20; ++uid) EXPECT_EQ(inbox.deliver("mail"), uid);
    EXPECT_THAT(TRY(change_flags(inbox.context, inbox.ref, {2, 19, 99}, mark_seen)).messages, SizeIs(2));
    EXPECT_EQ(TRY(change_flags(inbox.context, inbox.ref, {2}, mark_seen)).modseq, 0U);
    TRY(sleep_for(1s));
    const MailboxHead head = TRY(Mailbox(inbox.context, inbox.ref).read_head());
    EXPECT_LT(head.tail.size(), 3U);
    EXPECT_EQ(head.header.usage, (Usage{80, 20}));
    EXPECT_EQ(head.header.unseen, 18U);
    for (const Message& message : TRY(inbox.messages())) {
      EXPECT_EQ(message.flags.has(Flag::seen), message.uid == 2 || message.uid == 19);
    }
    return {};
  });
}

TEST(Mailbox, AMissingShardIsDamageAndNoEmptyRange) {
  Inbox::with({.shard_uids = 2, .fold_at = 1}, [](Inbox& inbox) -> Result<void> {
    for (int i = 0; i < 4; ++i) TRY(inbox.deliver("mail"));
    const ObjectId shard{Pool::index, inbox.ref.account.hex(), "mailbox/" + inbox.ref.id.hex() + "/0"};
    TRY(inbox.world.rados().write({.object = shard, .remove = true}));
    EXPECT_FAILS(Errc::corrupt, inbox.messages());
    return {};
  });
}

TEST(ChangeLog, NamesEachChangeAndOwnsUpToWhatItHasDropped) {
  Inbox::with({.log_entries = 3}, [](Inbox& inbox) -> Result<void> {
    for (int i = 0; i < 5; ++i) TRY(inbox.deliver("mail"));
    EXPECT_FAILS(Errc::not_found, inbox.account.changes_since(1));
    MailboxChange open(inbox.context, inbox.ref);
    TRY(open.announce({}));
    const Account::Changes changes = TRY(inbox.account.changes_since(3));
    std::vector<std::optional<std::vector<Uid>>> uids;
    for (const LogEntry& entry : changes.entries) uids.push_back(entry.uids);
    EXPECT_THAT(uids, ElementsAre(std::vector<Uid>{4}, std::vector<Uid>{5}, std::nullopt));
    EXPECT_EQ(changes.position, 5U);
    return {};
  });
}

}  // namespace
}  // namespace restante::mail
