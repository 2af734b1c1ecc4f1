// Damage that no crash can cause.

#include "core/access/catalog.h"
#include "core/coord/salvage.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/sharing/annotations.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/mail/sharing/sharing.h"
#include "core/mail/write/intents.h"
#include "core/mail/write/recovery.h"
#include "sim/observed_store.h"
#include "tests/core/repair/scrubbing.h"

namespace restante::mail {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

// As damage from before the conversion leaves it: wrong, under a sound seal and tally.
Result<void> forget_holders(Inbox& inbox) {
  return coord::salvage(inbox.context.store(), inbox.context.ports().random,
                        holder_page(inbox.ref.account, 1),
                        [](coord::Remains& remains) { return !std::exchange(remains.values, {}).empty(); });
}

TEST(Scrub, RestoresLostHoldersAndWrongSumsButNotInADryRun) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    TRY(copy_messages(inbox.context, inbox.ref, {1}, inbox.ref));
    TRY(sleep_for(1s));
    TRY(forget_holders(inbox));
    TRY(Mailbox(inbox.context, inbox.ref).amend_header([](MailboxHeader& header) -> Result<void> {
      ++header.shards.at(0).counts.unseen;
      return {};
    }));
    TRY(inbox.account.update([](AccountEdit& edit) -> Result<void> {
      edit.header.used.bytes += 7;
      return {};
    }));
    EXPECT_THAT(TRY(scrub(inbox, false)), ElementsAre("missing_holder", "wrong_count", "wrong_quota"));
    EXPECT_THAT(TRY(scrub(inbox, true)), ElementsAre("missing_holder+", "wrong_count+", "wrong_quota+"));
    EXPECT_THAT(TRY(scrub(inbox, false)), IsEmpty());
    return {};
  });
}

TEST(Scrub, RestoresALostHolderBeforeItReleasesAnything) {
  Inbox::with({.linger = 10min}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    TRY(copy_messages(inbox.context, inbox.ref, {1}, inbox.ref));
    TRY(expunge(inbox.context, inbox.ref, {1}, Expunge::all));
    TRY(inbox.world.rados().write({.object = holder_page(inbox.ref.account, 1), .remove = true}));
    EXPECT_THAT(TRY(scrub(inbox, true, {.scrub = {.grace = 0s}})),
                ElementsAre("damaged_holders+", "unfinished_expunge+"));
    EXPECT_EQ(inbox.read(TRY(inbox.messages()).at(0).blob), "mail");
    return {};
  });
}

// The first step of a deletion, and no more.
Result<void> write_tombstone(Account& account, const MailboxRef& mailbox) {
  return account.update([&](AccountEdit& edit) -> Result<void> {
    const MailboxEntry before = TRY(edit.open_mailbox(mailbox.id));
    MailboxEntry after = before;
    after.state = MailboxEntry::State::deleted;
    edit.replace(before, after);
    return {};
  });
}

TEST(Move, KeepsTheOriginalWhenTheCopyIsRemovedBehindAStalledWriter) {
  for (const bool by_tombstone : {false, true}) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      TRY(inbox.deliver("mail"));
      const MailboxRef target = TRY(create_mailbox(inbox.account, "Target"));
      sim::Process& mover = inbox.world.add_host("other").start("mover", [&](sim::Process& self) {
        return Context::with(self.ports(), self.rados(), {}, [&](Context& context) -> Result<void> {
          TRY(move_messages(context, inbox.ref, {1}, target));
          return {};
        });
      });
      const ReadOp tail{.object = head_object(target), .keys = {mailbox_key::message(1)}};
      while (TRY(inbox.world.rados().read(tail)).keys.empty()) TRY(sleep_for(10us));
      mover.pause(1h);
      TRY(by_tombstone ? write_tombstone(inbox.account, target)
                       : without_value(expunge(inbox.context, target, {1}, Expunge::all)));
      TRY(resolve_old_intents(inbox.account, 0s));
      TRY(mover.wait_for_end());
      EXPECT_FALSE(mover.result().value());
      TRY(scrub(inbox, true, {.scrub = {.grace = 0s}}));
      EXPECT_EQ(inbox.read(TRY(inbox.messages()).at(0).blob), "mail");
      return {};
    });
  }
}

TEST(Move, KeepsJustTheOriginalsWhoseCopiesDamageMayHaveTaken) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    for (const char* text : {"copied", "in doubt"}) TRY(inbox.deliver(text));
    const MailboxRef target = TRY(create_mailbox(inbox.account, "Target"));
    TRY(copy_messages(inbox.context, inbox.ref, {1}, target));
    Intent move{
        .mailbox = target.id,
        .holdings = {TRY(inbox.messages_of(target)).at(0).holding(), {TRY(inbox.messages()).at(1).blob, 7}},
        .moves_from = {{inbox.ref, {1, 2}}}};
    move.uid_floor = 1;
    Announced learnt;
    TRY(announce_intent(inbox.account, move, Admission::already_paid, false, learnt));
    TRY(Mailbox(inbox.context, target).amend_header([](MailboxHeader& header) -> Result<void> {
      header.doubted_below = header.uid_next;
      return {};
    }));
    TRY(resolve_intent(inbox.account, move.id));
    const std::vector<Message> left = TRY(inbox.messages());
    EXPECT_THAT(left, SizeIs(1));
    EXPECT_EQ(inbox.read(left.at(0).blob), "in doubt");
    return {};
  });
}

TEST(Move, ShowsNoOriginalAfterwardsThoughTheDeleterOfItsSourceHasStalled) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    const MailboxRef source = TRY(create_mailbox(inbox.account, "Source"));
    TRY(move_messages(inbox.context, inbox.ref, {1}, source));
    // The permit is asked just before the copy's commit.
    TRY(move_messages(inbox.context, source, {1}, inbox.ref, nullptr,
                      [&] { return write_tombstone(inbox.account, source); }));
    EXPECT_TRUE(failed_with(MailboxView::open(inbox.context, source), Errc::not_found));
    TRY(scrub(inbox, true, {.scrub = {.grace = 0s}}));
    EXPECT_EQ(inbox.read(TRY(inbox.messages()).at(0).blob), "mail");
    return {};
  });
}

TEST(Move, AndADeliveryToManyEndWhenNoOtherIntentMayBegin) {
  Inbox::with({.max_intents = 1}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    const MailboxRef target = TRY(create_mailbox(inbox.account, "Target"));
    TRY(move_messages(inbox.context, inbox.ref, {1}, target));
    Upload upload(inbox.context, inbox.ref, {target.id});
    TRY(upload.commit({}, {}).front());
    EXPECT_THAT(TRY(inbox.messages()), SizeIs(1));
    EXPECT_THAT(TRY(inbox.messages_of(target)), SizeIs(2));
    return {};
  });
}

TEST(Move, WhoseFollowUpIsRefusedDoesNotKeepItsCleanerBusy) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    const MailboxRef source = TRY(create_mailbox(inbox.account, "Source"));
    Intent move{.mailbox = inbox.ref.id,
                .holdings = {TRY(inbox.messages()).at(0).holding()},
                .moves_from = {{source, {1}}}};
    Announced learnt;
    TRY(announce_intent(inbox.account, move, Admission::already_paid, false, learnt));
    TRY(lock_account(inbox.account, 1h));
    sim::ObservedStore store(inbox.context.unchecked_store(), inbox.world);
    return Context::with(inbox.context.ports(), store, {}, [&](Context& context) -> Result<void> {
      Account account(context, inbox.ref.account);
      EXPECT_FALSE(resolve_old_intents(account, 0s));
      TRY(sleep_for(1s));
      EXPECT_LT(inbox.world.tally().object_operations, 50U);
      return lock_account(inbox.account, 0s);
    });
  });
}

TEST(Scrub, NamesEveryCopyOfADamagedMessage) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    TRY(copy_messages(inbox.context, inbox.ref, {1}, inbox.ref));
    TRY(inbox.world.rados().write({.object = inbox.data_objects().front(), .remove = true}));
    EXPECT_THAT(TRY(scrub(inbox, true)), ElementsAre("damaged_message", "damaged_message"));
    return {};
  });
}

TEST(Scrub, SkipsAnAccountOnlyWhileItIsIdle) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    const server::Maintenance if_changed{.scrub = {.skip_idle = true}};
    TRY(inbox.deliver("mail"));
    TRY(scrub(inbox, true));
    TRY(inbox.world.rados().write({.object = inbox.data_objects().front(), .remove = true}));
    EXPECT_THAT(TRY(scrub(inbox, true, if_changed)), IsEmpty());
    TRY(inbox.deliver("more"));
    EXPECT_THAT(TRY(scrub(inbox, true, if_changed)), ElementsAre("damaged_message"));
    return {};
  });
}

TEST(Sweep, LeavesAloneWhatItCannotAccountFor) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    sim::RadosCluster& rados = inbox.world.rados();
    TRY(rados.write({.object = chunk_object(inbox.ref.account, {}, 0)}));
    TRY(rados.write({.object = {Pool::data, inbox.ref.account.hex(), "of a later version"}}));
    EXPECT_THAT(TRY(scrub(inbox, true)), testing::UnorderedElementsAre("remnant+", "unknown_objects"));
    for (const ObjectId& lost : {head_object(inbox.ref), account_object(inbox.ref.account)}) {
      TRY(rados.write({.object = lost, .remove = true}));
      EXPECT_THAT(TRY(scrub(inbox, true)), testing::Contains(testing::StartsWith("damaged_")));
      EXPECT_THAT(inbox.data_objects(), SizeIs(2));
    }
    return {};
  });
}

TEST(Expunge, FreesBlobsInAFullPoolThatTakesNoShard) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    for (const char* text : {"goes", "stays"}) TRY(inbox.deliver(text));
    inbox.world.rados().set_full(true);
    TRY(expunge(inbox.context, inbox.ref, {1}, Expunge::all));
    TRY(sleep_for(1s));
    EXPECT_THAT(inbox.data_objects(), SizeIs(1));
    EXPECT_EQ(inbox.read(TRY(inbox.messages()).at(0).blob), "stays");
    return {};
  });
}

TEST(Purge, LeavesTheNextUserOfTheNameNoRightsAndTheGuestNoPointer) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    Directory directory(inbox.context);
    Account lee(inbox.context, TRY(directory.add("lee", "hash")).account);
    TRY(set_rights(inbox.account, inbox.ref.id, lee.id(), TRY(Rights::parse("lr"))));
    TRY(set_rights(lee, MailboxRef::inbox_of(lee.id()).id, inbox.ref.account, TRY(Rights::parse("r"))));
    access::Principal guest{lee};
    access::Principal owner{inbox.account};
    EXPECT_THAT(TRY(list_shared_mailboxes(guest)), SizeIs(1));
    EXPECT_THAT(TRY(list_shared_mailboxes(owner)), IsEmpty());
    TRY(server::purge(inbox.context, "lee"));
    EXPECT_FAILS(Errc::no_account, set_rights(inbox.account, inbox.ref.id, lee.id(), Rights::all()));
    const AccountId heir = TRY(directory.add("lee", "hash")).account;
    EXPECT_EQ(rights_on(inbox.ref.account, TRY(list_mailboxes(inbox.account)).front(), heir).text(), "");
    EXPECT_THAT(TRY(scrub(inbox, true)), IsEmpty());
    EXPECT_THAT(TRY(list_sharers(inbox.account)), IsEmpty());
    return {};
  });
}

TEST(PublicFolders, MarksAndPrivateAnnotationsAreEachReadersOwnAndGoWithTheFolder) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    Account lee(inbox.context, TRY(Directory(inbox.context).add("lee", "hash")).account);
    Account folders = TRY(open_public_account(inbox.context));
    const MailboxRef news = TRY(create_mailbox(folders, "news"));
    TRY(set_seen_marks(lee, news.id, {1, 2, 70'000}, true));
    TRY(set_seen_marks(lee, news.id, {2}, false));
    EXPECT_EQ(read_seen_marks(lee, news.id), (UidSet{1, 70'000}));
    EXPECT_EQ(read_seen_marks(inbox.account, news.id), UidSet());
    for (const auto& place : {std::optional(news), std::optional<MailboxRef>()}) {
      TRY(set_annotations(inbox.context, lee.id(), place, {{"/Private/A", "mine"}, {"/shared/b", "ours"}}));
      EXPECT_EQ(read_annotations(inbox.context, lee.id(), place),
                (Annotations{{"/private/a", "mine"}, {"/shared/b", "ours"}}));
      EXPECT_EQ(read_annotations(inbox.context, inbox.ref.account, place),
                (Annotations{{"/shared/b", "ours"}}));
      EXPECT_FAILS(Errc::invalid, set_annotations(inbox.context, lee.id(), place, {{"/other", ""}}));
      EXPECT_FAILS(Errc::too_large, set_annotations(inbox.context, lee.id(), place,
                                                    {{"/shared/c", std::string(70'000, 'x')}}));
    }
    TRY(delete_mailbox(folders, "news"));
    EXPECT_THAT(TRY(scrub(inbox, true)), IsEmpty());
    EXPECT_FALSE(inbox.world.rados().contains(seen_marks_object(lee.id(), news.id)));
    EXPECT_THAT(TRY(read_annotations(inbox.context, lee.id(), news)), IsEmpty());
    return {};
  });
}

TEST(Locks, KeepOthersOutUntilTheyEndAndAPlannedDeletionSparesNewMail) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    const MailboxRef old = TRY(create_mailbox(inbox.account, "Old"));
    return Context::with(inbox.context.ports(), inbox.context.unchecked_store(), {},
                         [&](Context& own) -> Result<void> {
                           Account job(own, inbox.ref.account);
                           TRY(lock_account(job, 1min));
                           EXPECT_FAILS(Errc::busy, inbox.deliver("mail"));
                           EXPECT_OK(create_mailbox(job, "New"));
                           TRY(sleep_for(1min));
                           TRY(inbox.deliver("mail"));
                           const ModSeq planned = TRY(Mailbox(own, old).read_header()).modseq;
                           TRY(move_messages(inbox.context, inbox.ref, {1}, old));
                           EXPECT_FAILS(Errc::conflict, delete_mailbox_if_unchanged(job, old.id, planned));
                           EXPECT_OK(copy_messages(inbox.context, old, {1}, old));
                           EXPECT_OK(delete_mailbox_if_unchanged(job, old.id, planned + 2));
                           EXPECT_FAILS(Errc::not_found, find_mailbox(job, "Old"));
                           return {};
                         });
  });
}

}  // namespace
}  // namespace restante::mail
