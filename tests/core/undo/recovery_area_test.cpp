// The bounds of the recovery area and of the history, and what damage does to them.
#include "core/mail/removed/recovery_area.h"

#include <gmock/gmock.h>

#include "core/access/append.h"
#include "core/access/catalog.h"
#include "core/mail/account/registry.h"
#include "core/mail/account/settings.h"
#include "core/mail/history/history.h"
#include "core/mail/removed/legal_hold.h"
#include "core/mail/sharing/sharing.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/expunge.h"
#include "core/server/services.h"
#include "core/undo/expiry_worker.h"
#include "core/undo/undo.h"
#include "tests/core/repair/harms.h"
#include "tests/core/repair/scrubbing.h"

namespace restante::mail {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

// Each into a page of its own.
Result<void> deliver_and_expunge(Inbox& inbox, std::initializer_list<std::string> texts) {
  for (const std::string& text : texts) {
    TRY(expunge(inbox.context, inbox.ref, {TRY(inbox.deliver(text))}, Expunge::all));
    TRY(sleep_for(2h));
  }
  return {};
}

Result<std::vector<std::string>> texts_of(Inbox& inbox, const MailboxRef& mailbox) {
  std::vector<std::string> texts;
  for (const Message& message : TRY(inbox.messages_of(mailbox)))
    texts.push_back(TRY(inbox.read(message.blob)));
  return texts;
}

Result<void> beside_worker(Inbox& inbox, const undo::Options& options,
                           const std::function<Result<void>()>& body) {
  undo::ExpiryWorker worker(inbox.context, options);
  return with_tasks([&](TaskGroup& tasks) {
    tasks.spawn([&] { worker.run(); });
    return body();
  });
}

TEST(RecoveryArea, MailStaysForItsTimeAndNoLonger) {
  Inbox::with({.undo_time = 5h}, [](Inbox& inbox) {
    return beside_worker(inbox, {}, [&]() -> Result<void> {
      TRY(deliver_and_expunge(inbox, {"first", "second", "third"}));
      EXPECT_EQ(inbox.data_objects().size(), 2);
      EXPECT_THAT(
          TRY(undo::undo(inbox.account, {.since = inbox.context.now() - 5h, .is_dry_run = true})).shortfalls,
          IsEmpty());
      EXPECT_THAT(TRY(undo::undo(inbox.account, {})).shortfalls, Not(IsEmpty()));
      TRY(sleep_for(10h));
      EXPECT_THAT(TRY(texts_of(inbox, inbox.ref)), ElementsAre("second", "third"));
      EXPECT_THAT(TRY(read_area(inbox.account)).pages, IsEmpty());
      return {};
    });
  });
}

TEST(RecoveryArea, ItHoldsTwiceTheQuotaAndMovesCountForNothing) {
  Inbox::with({.removed_mail_bytes = 1}, [](Inbox& inbox) -> Result<void> {
    TRY(set_quota(inbox.account, {.bytes = 10}));
    TRY(deliver_and_expunge(inbox, {"aaaaaaaa", "bbbbbbbb", "cccccccc"}));
    TRY(inbox.deliver("moving"));
    for (int moves = 0; moves < 10; ++moves)
      TRY(move_messages(inbox.context, inbox.ref, UidSet::from(1), inbox.ref));
    EXPECT_TRUE(failed_with(undo::undo(inbox.account, {}), Errc::over_quota));

    TRY(set_quota(inbox.account, {}));
    TRY(undo::undo(inbox.account, {}));
    EXPECT_THAT(TRY(texts_of(inbox, inbox.ref)), ElementsAre("moving", "bbbbbbbb", "cccccccc"));
    return {};
  });
}

TEST(RecoveryArea, ItsBoundFreesMailThatWasMovedBeforeItWasExpunged) {
  Inbox::with({.removed_mail_bytes = 1}, [](Inbox& inbox) -> Result<void> {
    TRY(set_quota(inbox.account, {.bytes = 10}));
    const MailboxRef trash = TRY(create_mailbox(inbox.account, "Trash"));
    for (int round = 0; round < 10; ++round) {
      TRY(move_messages(inbox.context, inbox.ref, {TRY(inbox.deliver("12345678"))}, trash));
      TRY(sleep_for(1s));
      TRY(expunge(inbox.context, trash, UidSet::from(1), Expunge::all));
      TRY(sleep_for(2h));
    }
    EXPECT_EQ(inbox.data_objects().size(), 2);
    return {};
  });
}

TEST(RecoveryArea, AGranteeIsNoReaderOfWhatWasRemovedJustBeforeOrDiscarded) {
  Inbox::with({.linger = 1min}, [](Inbox& inbox) -> Result<void> {
    TRY(expunge(inbox.context, inbox.ref, {TRY(inbox.deliver("private"))}, Expunge::all));
    TRY(set_rights(inbox.account, inbox.ref.id, anyone, Rights::all()));
    Upload upload(inbox.context, {&inbox.ref, 1});
    upload.write("discarded");
    TRY(upload.discard({}, {}, {}));
    TRY(undo::undo(inbox.account, {}));
    EXPECT_THAT(TRY(texts_of(inbox, TRY(find_mailbox(inbox.account, "INBOX (private)")))),
                testing::UnorderedElementsAre("private", "discarded"));
    return {};
  });
}

TEST(RecoveryArea, AFloodOfDiscardsPushesNoOtherMailOut) {
  Inbox::with({.removed_page_bytes = 1, .removed_record_bytes = 1000}, [](Inbox& inbox) -> Result<void> {
    TRY(deliver_and_expunge(inbox, {"precious"}));
    for (int discards = 0; discards < 50; ++discards) {
      Upload upload(inbox.context, {&inbox.ref, 1});
      upload.write("spam");
      TRY(upload.discard({}, {}, {}));
    }
    TRY(undo::undo(inbox.account, {}));
    EXPECT_THAT(TRY(texts_of(inbox, inbox.ref)),
                testing::AllOf(Contains("precious"), testing::SizeIs(testing::Lt(20))));
    return {};
  });
}

TEST(RecoveryArea, AFolderThatIsDeletedWhileItIsDamagedWaitsForTheRepair) {
  Inbox::with({}, [](Inbox& before) -> Result<void> {
    TRY(move_messages(before.context, before.ref, {TRY(before.deliver("mail"))},
                      TRY(create_mailbox(before.account, "Work"))));
    TRY(sleep_for(1s));
    TRY(harm::drop(before.world.rados(), area_object(before.ref.account), area_key::header));
    return afresh(before, [](Inbox& inbox) -> Result<void> {
      TRY(delete_mailbox(inbox.account, "Work"));
      TRY(scrub(inbox, true));
      TRY(undo::undo(inbox.account, {}));
      EXPECT_THAT(TRY(texts_of(inbox, TRY(find_mailbox(inbox.account, "Work")))), ElementsAre("mail"));
      return {};
    });
  });
}

TEST(RecoveryArea, UnderAHoldItRefusesMoreBeforeItGivesAnythingUp) {
  Inbox::with({.undo_time = 0s, .removed_record_bytes = 100}, [](Inbox& inbox) {
    return beside_worker(inbox, {}, [&]() -> Result<void> {
      TRY(set_legal_hold(inbox.account, true));
      EXPECT_TRUE(
          failed_with(deliver_and_expunge(inbox, {"first", "second", "third", "fourth"}), Errc::no_space));
      EXPECT_EQ(TRY(inbox.messages()).size() + TRY(read_area_header(inbox.account)).usage.messages,
                inbox.data_objects().size());
      EXPECT_THAT(TRY(read_area_header(inbox.account)).given_up_until, IsEmpty());
      const MailboxRef foreign =
          MailboxRef::inbox_of(TRY(Directory(inbox.context).add("lee", "hash")).account);
      EXPECT_TRUE(
          failed_with(move_messages(inbox.context, inbox.ref, UidSet::from(1), foreign), Errc::no_space));
      EXPECT_TRUE(failed_with(server::purge(inbox.context, "kim"), Errc::denied));

      TRY(set_legal_hold(inbox.account, false));
      TRY(sleep_for(undo::Options().poll + 1min));
      EXPECT_EQ(inbox.data_objects().size(), 1);
      return {};
    });
  });
}

TEST(RecoveryArea, UnderAHoldAFullOneRefusesAReplace) {
  Inbox::with({.removed_record_bytes = 1}, [](Inbox& inbox) -> Result<void> {
    TRY(set_legal_hold(inbox.account, true));
    TRY(deliver_and_expunge(inbox, {"first"}));
    TRY(inbox.deliver("draft"));
    const server::Config config;
    auth::Users users(inbox.context, config.auth);
    const access::Service service = server::access_service(config, inbox.context, users);
    access::Principal kim{{inbox.context, inbox.ref.account}};
    const access::Mailbox drafts = TRY(find_target(kim, "INBOX"));
    const Message draft = TRY(inbox.messages()).at(0);
    EXPECT_TRUE(failed_with(access::Append(service, kim, drafts).replace(drafts, draft), Errc::no_space));
    return {};
  });
}

TEST(RecoveryArea, UnderAHoldARemovalCostsNoMorePastTwiceTheQuota) {
  Inbox::with({.removed_mail_bytes = 1}, [](Inbox& inbox) -> Result<void> {
    const auto cost = [&]() -> Result<std::uint64_t> {
      const std::uint64_t before = inbox.world.tally().object_operations;
      TRY(deliver_and_expunge(inbox, {"12345678"}));
      return inbox.world.tally().object_operations - before;
    };
    TRY(set_legal_hold(inbox.account, true));
    TRY(set_quota(inbox.account, {.bytes = 20}));
    TRY(cost());
    const std::uint64_t below = TRY(cost());
    for (int round = 0; round < 4; ++round) TRY(cost());
    EXPECT_EQ(TRY(cost()), below);
    return {};
  });
}

TEST(RecoveryArea, TheOldestOfAllAccountsGivesWayFirst) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    const AccountId other = TRY(Directory(kim.context).add("lee", "hash")).account;
    Inbox lee{kim.world, kim.context, MailboxRef::inbox_of(other), {kim.context, other}};
    for (Inbox* inbox : {&kim, &lee, &kim, &lee}) TRY(deliver_and_expunge(*inbox, {"mail"}));
    return beside_worker(kim, {.step_bytes = 1}, [&]() -> Result<void> {
      for (const auto& left : {std::pair(1, 2), std::pair(1, 1), std::pair(0, 1)}) {
        kim.context.shortage_listener()();
        TRY(sleep_for(10s));
        EXPECT_EQ(TRY(read_area_header(kim.account)).usage.messages, left.first);
        EXPECT_EQ(TRY(read_area_header(lee.account)).usage.messages, left.second);
      }
      return {};
    });
  });
}

TEST(RecoveryArea, WhatItLosesToDamageIsFiled) {
  for (const std::string key : {"", "h", "p/0000000000000001", "s/0000000000000001"}) {
    Inbox::with({}, [&](Inbox& before) -> Result<void> {
      TRY(deliver_and_expunge(before, {"removed"}));
      const ObjectId area = area_object(before.ref.account);
      TRY(key.empty() ? harm::drop(before.world.rados(), area) : harm::drop(before.world.rados(), area, key));
      return afresh(before, [&](Inbox& inbox) -> Result<void> {
        EXPECT_TRUE(failed_with(undo::undo(inbox.account, {}), Errc::corrupt)) << key;
        EXPECT_THAT(TRY(scrub(inbox, true)), Contains("damaged_recovery_area+"));
        TRY(undo::undo(inbox.account, {}));
        const MailboxRef home = find_mailbox(inbox.account, "Recovered").value_or(inbox.ref);
        EXPECT_THAT(TRY(texts_of(inbox, home)), ElementsAre("removed")) << key;
        EXPECT_THAT(TRY(scrub(inbox, false)), IsEmpty());
        return {};
      });
    });
  }
}

Result<std::vector<std::uint64_t>> counts_in_history(Account& account) {
  std::vector<std::uint64_t> counts;
  TRY(visit_history(account, [&](const HistoryEvent& it) { counts.push_back(it.count); }));
  return counts;
}

TEST(History, ItKeepsTheNewestWithinItsSizeAndItsTime) {
  Inbox::with({.history_time = 1000h, .history_page_events = 4, .history_bytes = 1000},
              [](Inbox& inbox) -> Result<void> {
                for (std::uint64_t count = 1; count <= 200; ++count) {
                  TRY(note_event(inbox.account, {.count = count}));
                  TRY(sleep_for(1h));
                }
                const std::vector<std::uint64_t> kept = TRY(counts_in_history(inbox.account));
                EXPECT_THAT(kept.size(), testing::AllOf(testing::Gt(10), testing::Lt(100)));
                EXPECT_EQ(kept.front() + kept.size(), 201);

                TRY(sleep_for(1000h - 2h - 30min));
                TRY(trim_history(inbox.account));
                EXPECT_EQ(TRY(read_history_pages(inbox.account)).size(), 1);
                EXPECT_THAT(TRY(counts_in_history(inbox.account)), ElementsAre(199, 200));
                return {};
              });
}

TEST(History, ADamagedPageCostsOnlyItsOwnEvents) {
  Inbox::with({.history_page_events = 1}, [](Inbox& before) -> Result<void> {
    for (std::uint64_t count = 1; count <= 3; ++count) {
      TRY(note_event(before.account, {.count = count}));
      TRY(sleep_for(1s));
    }
    TRY(harm::flip(before.world.rados(), history_object(before.ref.account), "p/0000000100000001", 77));
    return afresh(before, [](Inbox& inbox) -> Result<void> {
      EXPECT_TRUE(failed_with(counts_in_history(inbox.account), Errc::corrupt));
      EXPECT_THAT(TRY(scrub(inbox, true)), ElementsAre("damaged_history+"));
      TRY(note_event(inbox.account, {.count = 4}));
      TRY(sleep_for(1s));
      EXPECT_THAT(TRY(counts_in_history(inbox.account)), ElementsAre(1, 3, 4));
      return {};
    });
  });
}

}  // namespace
}  // namespace restante::mail
