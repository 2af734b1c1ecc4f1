// Backup and restore beside a store that is damaged, lost or rolled back.

#include "core/delivery/delivery.h"
#include "core/jobs/submissions/submissions.h"
#include "core/mail/history/history.h"
#include "core/mail/mailbox/uid_validity.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/mail/sharing/sharing.h"
#include "core/transfer/backup/backup.h"
#include "core/transfer/backup/restore.h"
#include "core/transfer/backup/upkeep.h"
#include "tests/core/repair/harms.h"
#include "tests/core/repair/scrubbing.h"

namespace restante::transfer {
namespace {

using mail::Inbox;

constexpr const char* repository_path = "/backup";
constexpr mail::Limits small_shards{.shard_uids = 4, .directory_shards = 2, .fold_at = 4};

Result<void> save(Inbox& inbox) {
  return server::with_object_owners(inbox.context, {}, [&](mail::ObjectOwners owners) -> Result<void> {
    Report report;
    TRY(back_up(inbox.context, repository_path, {.object_owners = owners}, report));
    EXPECT_EQ(report.counts.failures, 0U);
    return {};
  });
}

Result<void> bring_back(Inbox& inbox, RestoreOptions options = {}) {
  return server::with_object_owners(inbox.context, {}, [&](mail::ObjectOwners owners) -> Result<void> {
    Report report;
    options.object_owners = owners;
    TRY(restore(inbox.context, repository_path, options, report));
    EXPECT_EQ(report.counts.failures, 0U);
    return {};
  });
}

Result<std::multiset<std::string>> texts_of(Inbox& inbox, const std::string& name) {
  std::multiset<std::string> texts;
  for (const mail::Message& message : TRY(inbox.messages_of(TRY(find_mailbox(inbox.account, name)))))
    texts.insert(TRY(inbox.read(message.blob)));
  return texts;
}

Result<std::vector<WriteOp>> image_of(sim::RadosCluster& rados) {
  std::vector<WriteOp> image;
  for (const Pool pool : {Pool::index, Pool::data}) {
    for (const ObjectId& object : rados.list({.pool = pool}).objects) {
      const ObjectView view = TRY(rados.read({.object = object, .data = {0, UINT32_MAX}, .xattrs = true}));
      image.push_back({.object = object, .data = view.data, .xattrs = view.xattrs});
      if (pool == Pool::index) image.back().keys = TRY(harm::stored_in(rados, object));
    }
  }
  return image;
}

Result<void> replace_store(sim::RadosCluster& rados, const std::vector<WriteOp>& image) {
  for (const WriteOp& op : TRY(image_of(rados))) TRY(harm::drop(rados, op.object));
  for (const WriteOp& op : image) TRY(rados.write(op));
  return {};
}

TEST(Restore, MendsALostKeyShardHeadOrAccountAndKeepsNewerMail) {
  using Harm = Result<void> (*)(sim::RadosCluster&, const mail::MailboxRef&);
  const std::array<Harm, 4> harms{
      [](auto& rados, auto& ref) {
        return harm::drop(rados, shard_object(ref, 0), mail::mailbox_key::message(2));
      },
      [](auto& rados, auto& ref) { return harm::drop(rados, shard_object(ref, 0)); },
      [](auto& rados, auto& ref) { return harm::drop(rados, head_object(ref)); },
      [](auto& rados, auto& ref) { return harm::drop(rados, account_object(ref.account)); }};
  for (std::size_t i = 0; i < harms.size(); ++i) {
    SCOPED_TRACE(i);
    Inbox::with(small_shards, [&](Inbox& inbox) -> Result<void> {
      for (const char* text : {"1", "2", "3", "4", "5"}) TRY(inbox.deliver(text));
      TRY(save(inbox));
      TRY(inbox.deliver("newer"));
      TRY(harms.at(i)(inbox.world.rados(), inbox.ref));
      return afresh(inbox, [](Inbox& fresh) -> Result<void> {
        TRY(bring_back(fresh));
        TRY(fresh.deliver("newest"));
        std::multiset<std::string> texts = TRY(texts_of(fresh, "INBOX"));
        EXPECT_THAT(texts, testing::IsSupersetOf({"1", "2", "3", "4", "5", "newest"}));
        texts.merge(texts_of(fresh, "Recovered").value_or(std::multiset<std::string>()));
        EXPECT_THAT(texts, testing::ElementsAre("1", "2", "3", "4", "5", "newer", "newest"));
        EXPECT_THAT(TRY(scrub(fresh, false)), testing::IsEmpty());
        return {};
      });
    });
  }
}

TEST(Restore, MendsALostHistoryThatTheAccountStillNames) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(set_subscribed(inbox.account, "INBOX", true));
    TRY(note_command(inbox.account, "saved"));
    TRY(archive_history(inbox.account));
    TRY(save(inbox));
    TRY(harm::drop(inbox.world.rados(), history_object(inbox.ref.account)));
    const ObjectId account = account_object(inbox.ref.account);
    const KeyValues keys = TRY(harm::stored_in(inbox.world.rados(), account));
    TRY(harm::drop(inbox.world.rados(), account, keys.lower_bound(mail::account_key::subscriptions)->first));
    return afresh(inbox, [](Inbox& fresh) -> Result<void> {
      TRY(bring_back(fresh));
      std::vector<std::string> operations;
      TRY(visit_history(fresh.account, [&](const mail::HistoryEvent& it) {
        if (it.details.contains("operation")) operations.push_back(it.details.at("operation"));
      }));
      EXPECT_THAT(operations, testing::IsSupersetOf({"saved", "restore"}));
      EXPECT_THAT(TRY(scrub(fresh, false)), testing::IsEmpty());
      return {};
    });
  });
}

TEST(Backup, BetweenARepairAndARestoreKeepsTheSettingsThatWereLost) {
  Inbox::with(small_shards, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    const mail::MailboxRef work = TRY(create_mailbox(inbox.account, "Work"));
    TRY(move_messages(inbox.context, inbox.ref, {1}, work));
    TRY(set_rights(inbox.account, work.id, mail::anyone, TRY(mail::Rights::parse("lr"))));
    TRY(set_subscribed(inbox.account, "Work", true));
    TRY(save(inbox));
    TRY(harm::drop(inbox.world.rados(), account_object(work.account)));
    return afresh(inbox, [&](Inbox& fresh) -> Result<void> {
      TRY(scrub(fresh, true));
      TRY(save(fresh));
      TRY(bring_back(fresh));
      EXPECT_EQ(find_mailbox(fresh.account, "Work"), work);
      EXPECT_EQ(TRY(fresh.account.read_entry(work.id)).acl.size(), 1U);
      EXPECT_THAT(TRY(list_subscriptions(fresh.account)), testing::Contains("Work"));
      return {};
    });
  });
}

TEST(Restore, LeavesInRecoveredWhatTheSnapshotHasThere) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    TRY(copy_messages(inbox.context, inbox.ref, {1}, TRY(create_mailbox(inbox.account, "Work"))));
    TRY(sleep_for(1s));
    TRY(harm::drop(inbox.world.rados(), head_object(inbox.ref)));
    return afresh(inbox, [](Inbox& fresh) -> Result<void> {
      TRY(scrub(fresh, true));
      TRY(save(fresh));
      TRY(bring_back(fresh));
      EXPECT_THAT(TRY(texts_of(fresh, "Recovered")), testing::ElementsAre("mail"));
      return {};
    });
  });
}

TEST(Restore, GivesNoPurgedUsersMailToAnHeirWhoseEntryWasLost) {
  Inbox::with({.directory_shards = 1}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("private"));
    TRY(save(inbox));
    TRY(server::purge(inbox.context, "kim"));
    mail::Account heir(inbox.context, TRY(mail::Directory(inbox.context).add("kim", "other")).account);
    TRY(harm::drop(inbox.world.rados(), {Pool::index, "~accounts", "ix.accounts/0"}, "kim"));
    return afresh(inbox, [&](Inbox& fresh) -> Result<void> {
      Report report;
      TRY(restore(fresh.context, repository_path, {}, report));
      EXPECT_EQ(report.counts.failures, 1U);
      EXPECT_EQ(TRY(heir.read_header()).used.messages, 0U);
      return {};
    });
  });
}

TEST(Restore, OfADamagedPublicMessageKeepsItSeen) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    mail::Account folders = TRY(open_public_account(inbox.context));
    Inbox news{inbox.world, inbox.context, TRY(create_mailbox(folders, "News")), folders};
    TRY(news.deliver("damaged"));
    const ObjectId bytes = inbox.data_objects().at(0);
    TRY(news.deliver("unread again"));
    TRY(set_seen_marks(inbox.account, news.ref.id, {1, 2}, true));
    TRY(save(inbox));
    TRY(set_seen_marks(inbox.account, news.ref.id, {2}, false));
    TRY(harm::drop(inbox.world.rados(), bytes));
    TRY(bring_back(inbox));
    EXPECT_EQ(TRY(read_seen_marks(inbox.account, news.ref.id)) - mail::UidSet{1}, mail::UidSet{3});
    return {};
  });
}

TEST(Backup, AfterARollbackHasTheMailThatReusesUids) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("old"));
    TRY(save(inbox));
    const std::vector<WriteOp> image = TRY(image_of(inbox.world.rados()));
    for (const char* text : {"a", "b", "c"}) TRY(inbox.deliver(text));
    TRY(save(inbox));
    TRY(replace_store(inbox.world.rados(), image));
    TRY(afresh(inbox, [](Inbox& fresh) -> Result<void> {
      for (const char* text : {"x", "y", "z"}) TRY(fresh.deliver(text));
      return save(fresh);
    }));
    TRY(replace_store(inbox.world.rados(), {}));
    return afresh(inbox, [](Inbox& fresh) -> Result<void> {
      TRY(bring_back(fresh));
      const mail::AccountId id = TRY(mail::Directory(fresh.context).find("kim")).account;
      Inbox restored{fresh.world, fresh.context, mail::MailboxRef::inbox_of(id), {fresh.context, id}};
      EXPECT_THAT(TRY(texts_of(restored, "INBOX")), testing::ElementsAre("old", "x", "y", "z"));
      return {};
    });
  });
}

Result<Inbox> kim_in(Inbox& fresh) {
  const mail::AccountId id = TRY(mail::Directory(fresh.context).find("kim")).account;
  return Inbox{fresh.world, fresh.context, mail::MailboxRef::inbox_of(id), {fresh.context, id}};
}

TEST(Restore, OfALostStoreKeepsMailboxIdsAndGrants) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    const mail::MailboxRef work = TRY(create_mailbox(inbox.account, "Work"));
    TRY(set_rights(inbox.account, work.id, mail::anyone, TRY(mail::Rights::parse("lr"))));
    TRY(save(inbox));
    TRY(replace_store(inbox.world.rados(), {}));
    return afresh(inbox, [&](Inbox& fresh) -> Result<void> {
      TRY(mail::Directory(fresh.context).add("kim", "hash"));
      Inbox kim = TRY(kim_in(fresh));
      TRY(kim.deliver("before the restore"));
      TRY(bring_back(fresh));
      const mail::MailboxRef again = TRY(find_mailbox(kim.account, "Work"));
      EXPECT_EQ(TRY(mail::Mailbox(fresh.context, again).read_header()).origin.value_or(again.id), work.id);
      EXPECT_EQ(TRY(kim.account.read_entry(again.id)).acl.size(), 1U);

      TRY(delete_mailbox(kim.account, "Work"));
      TRY(bring_back(fresh));
      EXPECT_THAT(TRY(kim.account.read_entry(TRY(find_mailbox(kim.account, "Work")).id)).acl,
                  testing::IsEmpty());
      return {};
    });
  });
}

TEST(Restore, OfADeletedMailboxBringsNoRevokedGrantBack) {
  for (const bool is_public : {false, true}) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      mail::Account owner = is_public ? TRY(open_public_account(inbox.context)) : inbox.account;
      const mail::MailboxRef work = TRY(create_mailbox(owner, "Work"));
      TRY((Inbox{inbox.world, inbox.context, work, owner}.deliver("secret")));
      TRY(set_rights(owner, work.id, mail::anyone, TRY(mail::Rights::parse("lr"))));
      TRY(save(inbox));
      TRY(set_rights(owner, work.id, mail::anyone, {}));
      TRY(delete_mailbox(owner, "Work"));
      TRY(bring_back(inbox));
      EXPECT_THAT(TRY(owner.read_entry(TRY(find_mailbox(owner, "Work")).id)).acl, testing::IsEmpty());
      return {};
    });
  }
}

TEST(Restore, SendsHeldMailOnlyOnRequestAndBeforeItsTime) {
  namespace submissions = jobs::submissions;
  for (const bool sends : {false, true}) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      for (const Duration hold : {Duration(1h), Duration(24h)}) {
        TRY(submissions::submit(inbox.context, {}, {"kim", inbox.ref.account},
                                {"kim@example.org", {"ann@example.net"}}, "Subject: held\r\n\r\n",
                                inbox.context.now() + hold));
      }
      TRY(save(inbox));
      TRY(replace_store(inbox.world.rados(), {}));
      TRY(sleep_for(2h));
      return afresh(inbox, [&](Inbox& fresh) -> Result<void> {
        for (int run = 0; run < 2; ++run) TRY(bring_back(fresh, {.sends_held_mail = sends}));
        EXPECT_THAT(TRY(scrub(fresh, true)), testing::IsEmpty());
        std::vector<submissions::State> states;
        TRY(submissions::list(fresh.context, TRY(kim_in(fresh)).ref.account,
                              [&](const submissions::Submission& it) {
                                states.push_back(it.state);
                                EXPECT_TRUE(it.has_copy && it.owes_notice == it.has_ended());
                              }));
        using enum submissions::State;
        EXPECT_THAT(states, testing::UnorderedElementsAre(unknown, sends ? pending : failed));
        return {};
      });
    });
  }
}

// Whatever runs beside a killed restore, no mail of the snapshot's accounts is bounced or misdirected.
Result<void> check_beside_restore(Inbox& inbox) {
  auth::Users users(inbox.context, {});
  const delivery::Service service{inbox.context, users, "mx", 100};
  for (const std::string name : {"kim", "kim@example.org", "lee"}) {
    const Result<void> added = delivery::Delivery(service, std::nullopt).add_recipient(name, name);
    TRY(tolerate(Errc::unavailable, added));
    if (!added) continue;
    EXPECT_EQ(TRY(users.find_recipient(name)).name, name);
  }
  return {};
}

TEST(Restore, DefersTheMailOfAccountsThatAreNotBackWhereverItIsCut) {
  bool has_ended = false;
  for (std::uint64_t steps = 0; !has_ended && !HasFailure(); steps += 3) {
    SCOPED_TRACE(steps);
    Inbox::with(small_shards, [&](Inbox& inbox) -> Result<void> {
      for (const char* name : {"kim@example.org", "lee"})
        TRY(mail::Directory(inbox.context).add(name, "hash"));
      sim::Host& host = inbox.world.add_host("host");
      const auto start = [&](const Inbox::Body& body) -> sim::Process& {
        return host.start("command", [&, body](sim::Process& self) {
          return mail::Context::with(self.ports(), self.rados(), small_shards, [&](mail::Context& context) {
            Inbox own{inbox.world, context, inbox.ref, {context, inbox.ref.account}};
            return body(own);
          });
        });
      };
      TRY(start(save).wait_for_end());
      TRY(replace_store(inbox.world.rados(), {}));
      sim::Process& victim = start([](Inbox& own) { return bring_back(own); });
      victim.after_steps(steps, [&] { victim.kill(); });
      TRY(victim.wait_for_end());
      has_ended = victim.result().has_value();
      sim::Process& next = start([](Inbox& own) -> Result<void> {
        TRY(check_beside_restore(own));
        TRY(sleep_for(48h));
        TRY(scrub(own, true));
        TRY(check_beside_restore(own));
        Report ignored;
        if (mail::Directory(own.context).find("kim@example.org"))
          TRY(back_up(own.context, repository_path, {}, ignored));
        TRY(bring_back(own));
        for (const char* name : {"kim", "kim@example.org", "lee"})
          TRY(mail::Directory(own.context).find(name));
        EXPECT_THAT(TRY(scrub(own, false)), testing::IsEmpty());
        return {};
      });
      TRY(next.wait_for_end());
      return next.result().value();
    });
  }
}

TEST(Restore, OfOneAccountIntoAnEmptyStoreDefersTheMailOfTheOthers) {
  Inbox::with(small_shards, [](Inbox& inbox) -> Result<void> {
    for (const char* name : {"kim@example.org", "lee"}) TRY(mail::Directory(inbox.context).add(name, "hash"));
    TRY(save(inbox));
    TRY(replace_store(inbox.world.rados(), {}));
    return afresh(inbox, [](Inbox& fresh) -> Result<void> {
      TRY(bring_back(fresh, {.accounts = {"kim"}}));
      return check_beside_restore(fresh);
    });
  });
}

TEST(Restore, HandsBackHeldMailAlsoIfNewMailHasComeFirst) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(jobs::submissions::submit(inbox.context, {}, {"kim", inbox.ref.account},
                                  {"kim@example.org", {"ann@example.net"}}, "Subject: held\r\n\r\n",
                                  inbox.context.now() + 24h));
    TRY(save(inbox));
    TRY(replace_store(inbox.world.rados(), {}));
    return afresh(inbox, [](Inbox& fresh) -> Result<void> {
      TRY(mail::Directory(fresh.context).add("kim", "hash"));
      Inbox kim = TRY(kim_in(fresh));
      TRY(kim.deliver("first"));
      TRY(bring_back(fresh));
      int held = 0;
      TRY(jobs::submissions::list(fresh.context, kim.ref.account, [&](const auto&) { ++held; }));
      EXPECT_EQ(held, 1);
      return {};
    });
  });
}

TEST(Backup, SeesTheNewUidValidityOfARenamedMailbox) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    const mail::MailboxRef work = TRY(create_mailbox(inbox.account, "Work"));
    TRY((Inbox{inbox.world, inbox.context, work, inbox.account}.deliver("mail")));
    TRY(save(inbox));
    TRY(renew_uid_validity(inbox.account, work.id));
    TRY(rename_mailbox(inbox.account, "Work", "Old"));
    const std::uint32_t renewed = TRY(mail::Mailbox(inbox.context, work).read_header()).uid_validity;
    TRY(save(inbox));
    TRY(replace_store(inbox.world.rados(), {}));
    return afresh(inbox, [&](Inbox& fresh) -> Result<void> {
      TRY(bring_back(fresh));
      Inbox kim = TRY(kim_in(fresh));
      EXPECT_EQ(
          TRY(mail::Mailbox(fresh.context, TRY(find_mailbox(kim.account, "Old"))).read_header()).uid_validity,
          renewed);
      return {};
    });
  });
}

Result<std::vector<std::uint64_t>> save_and_prune(Inbox& inbox) {
  TRY(save(inbox));
  return TRY(prune(inbox.context.ports().disk, repository_path, {.keep = 1})).snapshots;
}

TEST(Prune, SparesTheLastSnapshotOfPublicFoldersThatANewStoreLacks) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    mail::Account folders = TRY(open_public_account(inbox.context));
    TRY(create_mailbox(folders, "News"));
    TRY(save(inbox));
    TRY(replace_store(inbox.world.rados(), {}));
    return afresh(inbox, [](Inbox& fresh) -> Result<void> {
      TRY(bring_back(fresh, {.accounts = {"kim"}}));
      TRY(open_public_account(fresh.context));
      EXPECT_THAT(TRY(save_and_prune(fresh)), testing::IsEmpty());
      TRY(bring_back(fresh, {.snapshot = 1}));
      EXPECT_THAT(TRY(save_and_prune(fresh)), testing::ElementsAre(1, 2));
      return {};
    });
  });
}

TEST(Prune, LetsGoOfASparedSnapshotThatHadOnlyCarriedAMailboxOver) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("precious"));
    TRY(save(inbox));
    TRY(harm::drop(inbox.world.rados(), head_object(inbox.ref)));
    return afresh(inbox, [](Inbox& fresh) -> Result<void> {
      Report ignored;
      TRY(back_up(fresh.context, repository_path, {}, ignored));
      TRY(scrub(fresh, true));
      EXPECT_THAT(TRY(save_and_prune(fresh)), testing::ElementsAre(1));
      TRY(restore(fresh.context, repository_path, {.snapshot = 2}, ignored));
      EXPECT_THAT(TRY(save_and_prune(fresh)), testing::ElementsAre(2, 3));
      return {};
    });
  });
}

TEST(Prune, SparesTheLastSnapshotBeforeALossUntilThatIsRestored) {
  for (const bool loses_store : {false, true}) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      TRY(inbox.deliver("precious"));
      TRY(save(inbox));
      TRY(harm::drop(inbox.world.rados(), inbox.data_objects().at(0)));
      TRY(loses_store ? replace_store(inbox.world.rados(), {})
                      : harm::drop(inbox.world.rados(), head_object(inbox.ref)));
      return afresh(inbox, [&](Inbox& fresh) -> Result<void> {
        if (loses_store) TRY(mail::Directory(fresh.context).add("kim", "hash"));
        TRY(scrub(fresh, true));
        EXPECT_THAT(TRY(save_and_prune(fresh)), testing::IsEmpty());
        TRY(bring_back(fresh));
        EXPECT_THAT(TRY(save_and_prune(fresh)), testing::ElementsAre(2));
        TRY(bring_back(fresh, {.snapshot = 1}));
        Inbox kim = TRY(kim_in(fresh));
        EXPECT_THAT(TRY(texts_of(kim, "INBOX")), testing::ElementsAre("precious"));
        EXPECT_THAT(TRY(save_and_prune(fresh)), testing::ElementsAre(1, 3));
        return {};
      });
    });
  }
}

}  // namespace
}  // namespace restante::transfer
