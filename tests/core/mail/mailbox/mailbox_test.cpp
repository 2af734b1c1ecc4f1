#include "core/mail/changes/change_log.h"
#include "core/mail/write/flag_change.h"
#include "tests/core/mail/inbox.h"

namespace restante::mail {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

const FlagEdit mark_seen{.flags = {.system = std::to_underlying(Flag::seen)}};

Result<FlagChange> edit(Inbox& inbox, const FlagRequest& request) {
  return change_flags(inbox.context, inbox.ref, {&request, 1});
}

TEST(UidSet, AgreesWithAPlainSet) {
  sim::SeededRandom random(1);
  for (int round = 0; round < 500; ++round) {
    const Uid base = round % 2 == 0 ? 1 : UINT32_MAX - 15;
    const auto set_of = [base](std::uint64_t bits) {
      UidSet set;
      for (Uid i = 0; i < 16; ++i) set.append(base + i, (bits >> i & 1) != 0 ? base + i : 0);
      return set;
    };
    const std::uint64_t a = random.below(1 << 16);
    const std::uint64_t b = random.below(1 << 16);
    EXPECT_EQ(set_of(a) & set_of(b), set_of(a & b));
    EXPECT_EQ(set_of(a) | set_of(b), set_of(a | b));
    EXPECT_EQ(set_of(a) - set_of(b), set_of(a & ~b));
    UidSet joined;
    for (const UidSet& part : set_of(a).split(3)) {
      EXPECT_THAT(part.list(), SizeIs(std::min<std::uint64_t>(3, set_of(a).size() - joined.size())));
      joined = joined | part;
    }
    EXPECT_EQ(joined, set_of(a));
  }
}

TEST(Mailbox, ItsHeadStaysSmallAndKeepsTheCounts) {
  Inbox::with({.shard_uids = 4, .fold_at = 3}, [](Inbox& inbox) -> Result<void> {
    for (Uid uid = 1; uid <= 20; ++uid) EXPECT_EQ(inbox.deliver("mail"), uid);
    EXPECT_THAT(TRY(edit(inbox, {{2, 19, 99}, mark_seen})).answers.front().messages, SizeIs(2));
    EXPECT_EQ(TRY(edit(inbox, {{2}, mark_seen})).modseq, 0U);
    TRY(sleep_for(1s));
    const MailboxHeader header = TRY(Mailbox(inbox.context, inbox.ref).read_header());
    EXPECT_LT(header.tail_messages, 3U);
    EXPECT_EQ(header.counts(), (MailboxCounts{{80, 20}, 18, 0}));
    for (const Message& message : TRY(inbox.messages())) {
      EXPECT_EQ(message.flags.has(Flag::seen), message.uid == 2 || message.uid == 19);
    }
    return {};
  });
}

// The reader last saw the tail before another server changed it, and before `meddling` with the head.
void expect_whole_tail_after(WriteOp meddling) {
  const Limits limits{.scanned_uids = 2};
  Inbox::with(limits, [&](Inbox& inbox) -> Result<void> {
    for (int count = 0; count < 30; ++count) TRY(inbox.deliver("mail"));
    TRY(Mailbox(inbox.context, inbox.ref).fold());
    return Context::with(inbox.context.ports(), inbox.context.unchecked_store(), limits,
                         [&](Context& other) -> Result<void> {
                           MailboxView view = TRY(MailboxView::open(other, inbox.ref));
                           const ModSeq before = view.header().modseq;
                           TRY(edit(inbox, {{3, 17}, mark_seen}));
                           TRY(inbox.deliver("mail"));
                           meddling.object = head_object(inbox.ref);
                           TRY(other.store().write_one(meddling));
                           TRY(view.refresh());
                           EXPECT_EQ(view.maybe_changed_since(before), (UidSet{3, 17, 31}));
                           EXPECT_TRUE(TRY(view.read({17})).at(17).flags.has(Flag::seen));
                           TRY(Mailbox(other, inbox.ref).fold());
                           EXPECT_EQ(TRY(Mailbox(other, inbox.ref).read_header()).tail_messages, 0U);
                           return {};
                         });
  });
}

TEST(Mailbox, TheTailOfALargeOneIsNotScanned) {
  expect_whole_tail_after({.keys = {{mailbox_key::message(1000), "a scan would fail on this"}}});
}

TEST(Mailbox, AMissingDamagedOrNewerTailHintStopsNothing) {
  expect_whole_tail_after({.erase_keys = {mailbox_key::tail_hint}});
  for (const char* hint : {"\x01\x7f", "\x02"})
    expect_whole_tail_after({.keys = {{mailbox_key::tail_hint, hint}}});
}

TEST(Mailbox, AConditionalStoreLeavesNewerMessagesAlone) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("old"));
    const ModSeq known = TRY(inbox.messages()).back().modseq;
    TRY(inbox.deliver("new"));
    EXPECT_EQ(TRY(edit(inbox, {{1, 2}, mark_seen, known})).answers.front().left_alone, UidSet{2});
    EXPECT_EQ(TRY(Mailbox(inbox.context, inbox.ref).read_header()).counts().unseen, 1U);
    return {};
  });
}

TEST(Mailbox, AStoreThatChangesNothingStillKeepsAStalledOneOut) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    const ReadOp revision{.object = head_object(inbox.ref), .keys = {"rev"}};
    const KeyValues before = TRY(inbox.world.rados().read(revision)).keys;
    TRY(edit(inbox, {{1}, {.mode = FlagEdit::Mode::remove, .flags = mark_seen.flags}}));
    EXPECT_NE(TRY(inbox.world.rados().read(revision)).keys, before);
    return {};
  });
}

TEST(Mailbox, TellsWhatHasVanishedExactlyWhileItsLogReaches) {
  Inbox::with({.vanished_entries = 2}, [](Inbox& inbox) -> Result<void> {
    for (int i = 0; i < 5; ++i) TRY(inbox.deliver("mail"));
    const ModSeq start = TRY(inbox.messages()).back().modseq;
    for (const Uid uid : {1U, 2U, 3U, 5U}) TRY(expunge(inbox.context, inbox.ref, {uid}, Expunge::all));
    MailboxView view = TRY(MailboxView::open(inbox.context, inbox.ref));
    EXPECT_EQ(view.vanished_since(start + 4), UidSet());
    EXPECT_EQ(view.vanished_since(start + 3), UidSet{5});
    EXPECT_EQ(view.vanished_since(start + 1), (UidSet{1, 2, 3, 5}));
    EXPECT_EQ(inbox.deliver("mail"), 6U);
    return {};
  });
}

TEST(Copy, SharesTheBlobUntilTheLastMessageGoes) {
  Inbox::with({.undo_time = 0s}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    TRY(edit(inbox, {{1}, mark_seen}));
    const MailboxRef other = TRY(create_mailbox(inbox.account, "Other"));
    TRY(copy_messages(inbox.context, inbox.ref, {1}, other));
    TRY(expunge(inbox.context, inbox.ref, {1}, Expunge::all));
    TRY(sleep_for(1s));
    const Message copy = TRY(inbox.messages_of(other)).at(0);
    EXPECT_TRUE(copy.flags.has(Flag::seen));
    EXPECT_EQ(inbox.read(copy.blob), "mail");
    EXPECT_THAT(inbox.data_objects(), SizeIs(1));
    TRY(delete_mailbox(inbox.account, "Other"));
    TRY(sleep_for(1s));
    EXPECT_THAT(inbox.data_objects(), SizeIs(0));
    return {};
  });
}

TEST(Quota, AFullAccountCanMoveMailAndAnExemptMailboxMakesRoom) {
  Inbox::with({.batch_messages = 1}, [](Inbox& inbox) -> Result<void> {
    const MailboxRef trash = TRY(create_mailbox(inbox.account, "Trash"));
    TRY(set_quota(inbox.account, {.messages = 3}));
    for (int i = 0; i < 2; ++i) TRY(inbox.deliver("mail"));
    EXPECT_FALSE(copy_messages(inbox.context, inbox.ref, {1, 2}, trash));
    EXPECT_THAT(TRY(inbox.messages_of(trash)), SizeIs(0));
    TRY(inbox.deliver("mail"));
    TRY(move_messages(inbox.context, inbox.ref, {1}, trash));
    EXPECT_FAILS(Errc::over_quota, inbox.deliver("mail"));
    TRY(set_counted(inbox.account, trash.id, false));
    EXPECT_OK(inbox.deliver("mail"));
    EXPECT_FAILS(Errc::over_quota, move_messages(inbox.context, trash, UidSet::from(1), inbox.ref));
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
    const std::uint64_t epoch = TRY(changes_since(inbox.account, {})).position.epoch;
    for (int i = 0; i < 5; ++i) TRY(inbox.deliver("mail"));
    EXPECT_TRUE(TRY(changes_since(inbox.account, {epoch, 1})).resynchronise);
    EXPECT_TRUE(TRY(changes_since(inbox.account, {epoch + 1, 3})).resynchronise);
    MailboxChange open(inbox.context, inbox.ref);
    TRY(open.announce());
    const Changes changes = TRY(changes_since(inbox.account, {epoch, 3}));
    std::vector<std::optional<UidSet>> uids;
    for (const LogEntry& entry : changes.entries) uids.push_back(entry.uids);
    EXPECT_THAT(uids, ElementsAre(UidSet{4}, UidSet{5}, std::nullopt));
    EXPECT_EQ(changes.position.sequence, 5U);
    return {};
  });
}

TEST(ChangeLog, AFollowerWakesLongBeforeItsPoll) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    ChangeFollower follower(inbox.account);
    while (follower.wait(deadline_in(1s))) {
    }
    TRY(inbox.deliver("mail"));
    EXPECT_OK(follower.wait(deadline_in(0s)));
    return {};
  });
}

TEST(Mailbox, ATailThatIsTooLargeForOneOperationIsFolded) {
  Inbox::with({.linger = 1h}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    for (int doublings = 0; doublings < 12; ++doublings)
      TRY(copy_messages(inbox.context, inbox.ref, UidSet::from(1), inbox.ref));
    TRY(Mailbox(inbox.context, inbox.ref).fold());
    FlagEdit heavy;
    for (std::size_t i = 0; i < Flags::max_keywords; ++i) TRY(heavy.flags.add(fmt::format("{:k>255}", i)));
    TRY(edit(inbox, {UidSet::between(1, 500), heavy}));
    TRY(edit(inbox, {UidSet::between(501, 4096), heavy}));
    EXPECT_EQ(inbox.deliver("more"), 4097U);
    EXPECT_EQ(TRY(Mailbox(inbox.context, inbox.ref).read_header()).tail_messages, 1U);
    EXPECT_EQ(std::ranges::count(TRY(inbox.messages()), heavy.flags, &Message::flags), 4096);
    return {};
  });
}

TEST(Holders, OfMoreBlobsThanFitInOneOperationAreReleased) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    HolderRecord record;
    for (Holder holder = UINT64_MAX; record.holders.size() < 10'000; --holder) record.holders.insert(holder);
    std::vector<Holding> holdings;
    coord::GuardedObject object(inbox.context.store(), inbox.world.workload(),
                                holder_page(inbox.ref.account, 1), {});
    while (holdings.size() < 700) {
      record.blob = {.id = BlobId::draw(inbox.world.workload()), .page = 1};
      holdings.push_back({record.blob, UINT64_MAX});
      TRY(object.update([&](coord::Draft& draft) -> Result<void> {
        draft.put_uncached(holder_key(record.blob.id), record);
        return {};
      }));
    }
    TRY(release_holders(inbox.context, inbox.ref.account, holdings));
    const ObjectView page =
        TRY(inbox.context.store().read_one({.object = object.id(), .scans = {{.prefix = "b/"}}}));
    record.holders.erase(UINT64_MAX);
    const std::size_t released_bytes = codec::encode(record).size();
    EXPECT_THAT(
        page.pages.front().entries,
        testing::AllOf(SizeIs(700), testing::Each(testing::Pair(testing::_, SizeIs(released_bytes)))));
    return {};
  });
}

}  // namespace
}  // namespace restante::mail
