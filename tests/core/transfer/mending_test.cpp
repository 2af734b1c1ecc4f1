// Backup and restore beside a store that is damaged, lost or rolled back.

#include "core/jobs/submissions/submissions.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/mail/sharing/sharing.h"
#include "core/transfer/backup/backup.h"
#include "core/transfer/backup/restore.h"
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

Result<void> bring_back(Inbox& inbox) {
  return server::with_object_owners(inbox.context, {}, [&](mail::ObjectOwners owners) -> Result<void> {
    Report report;
    TRY(restore(inbox.context, repository_path, {.object_owners = owners}, report));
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

TEST(Restore, OfALostStoreKeepsMailboxIdsAndHeldSubmissions) {
  namespace submissions = jobs::submissions;
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    const mail::MailboxRef work = TRY(create_mailbox(inbox.account, "Work"));
    for (const Duration hold : {Duration(1h), Duration(24h)}) {
      TRY(submissions::submit(
          inbox.context, {}, {"kim", work.account}, {"kim@example.org", {"ann@example.net"}},
          hold == 1h ? "Subject: soon\r\n\r\n" : "Subject: later\r\n\r\n", inbox.context.now() + hold));
    }
    TRY(save(inbox));
    TRY(replace_store(inbox.world.rados(), {}));
    TRY(sleep_for(2h));
    return afresh(inbox, [&](Inbox& fresh) -> Result<void> {
      for (int run = 0; run < 2; ++run) TRY(bring_back(fresh));
      const mail::AccountId id = TRY(mail::Directory(fresh.context).find("kim")).account;
      Inbox restored{fresh.world, fresh.context, mail::MailboxRef::inbox_of(id), {fresh.context, id}};
      const mail::MailboxRef again = TRY(find_mailbox(restored.account, "Work"));
      EXPECT_EQ(TRY(mail::Mailbox(fresh.context, again).read_header()).origin.value_or(again.id), work.id);
      // The first may have been sent since the snapshot, so it is left to its author.
      int held = 0;
      TRY(submissions::list(fresh.context, id, [&](const submissions::Submission&) { ++held; }));
      EXPECT_EQ(held, 1);
      EXPECT_THAT(TRY(texts_of(restored, "Recovered")), testing::ElementsAre(testing::HasSubstr("soon")));
      return {};
    });
  });
}

}  // namespace
}  // namespace restante::transfer
