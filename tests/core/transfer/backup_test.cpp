#include "core/transfer/backup/backup.h"

#include "core/mail/account/scripts.h"
#include "core/mail/account/settings.h"
#include "core/mail/write/flag_change.h"
#include "core/server/maintenance.h"
#include "core/transfer/backup/restore.h"
#include "core/transfer/backup/uid_gap.h"
#include "core/transfer/backup/upkeep.h"
#include "tests/core/mail/inbox.h"

namespace restante::transfer {
namespace {

using Loss = sim::FileSystem::Loss;
using mail::Inbox;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* path = "/backup";

Result<Report::Counts> back_up(mail::Context& context, const BackupOptions& options = {}) {
  Report report;
  TRY(transfer::back_up(context, path, options, report));
  return report.counts;
}

Result<Repository> open(mail::Context& context) { return Repository::open(context.ports().disk, path); }

Result<Snapshot::Account> newest_of_kim(mail::Context& context) {
  Repository repository = TRY(open(context));
  return TRY(choose_accounts(repository, std::nullopt, {"kim"})).at("kim").account;
}

Result<void> lose(Inbox& inbox, const std::vector<ObjectId>& objects) {
  for (const ObjectId& object : objects) TRY(inbox.world.rados().write({.object = object, .remove = true}));
  return {};
}

// A process with cold caches, as each command is.
sim::Process& start_command(sim::Host& host, const std::function<Result<void>(mail::Context&)>& body) {
  return host.start("command", [body](sim::Process& self) {
    return mail::Context::with(self.ports(), self.rados(), {}, body);
  });
}

Result<void> run_command(sim::Host& host, const std::function<Result<void>(mail::Context&)>& body) {
  sim::Process& process = start_command(host, body);
  TRY(process.wait_for_end());
  return process.result().value();
}

TEST(Backup, WithNothingNewItReadsNoPayload) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    for (const char* text : {"one", "two", "three"}) TRY(inbox.deliver(text));
    EXPECT_EQ(TRY(back_up(inbox.context)).copied, 3U);
    // So any read of one would be a failure, as the last backup shows.
    TRY(lose(inbox, inbox.data_objects()));
    EXPECT_EQ(TRY(back_up(inbox.context)).failures, 0U);
    TRY(expunge(inbox.context, inbox.ref, {2}, mail::Expunge::all));
    EXPECT_EQ(TRY(back_up(inbox.context)).failures, 0U);
    EXPECT_EQ(TRY(back_up(inbox.context, {.is_full = true})).failures, 2U);
    return {};
  });
}

TEST(Backup, KeepsTheLastGoodCopyOfWhatTheStoreHasLost) {
  for (const bool loses_head : {false, true}) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      TRY(inbox.deliver("precious"));
      sim::Host& host = inbox.world.add_host("host");
      const auto back_up_fully = [&](std::uint64_t failures) {
        return run_command(host, [&](mail::Context& context) -> Result<void> {
          EXPECT_EQ(TRY(back_up(context, {.is_full = true})).failures, failures);
          EXPECT_EQ(TRY(newest_of_kim(context)).usage, (mail::Usage{8, 1}));
          return {};
        });
      };
      TRY(back_up_fully(0));
      TRY(lose(inbox, loses_head ? std::vector{head_object(inbox.ref)} : inbox.data_objects()));
      return back_up_fully(1);
    });
  }
}

// The power goes after that many steps of a second backup and of the prune that follows it.
bool cut_power(Loss loss, std::uint64_t steps) {
  bool has_ended = false;
  Inbox::with(
      {},
      [&](Inbox& inbox) -> Result<void> {
        sim::Host& host = inbox.world.add_host("host");
        TRY(inbox.deliver("goes"));
        TRY(inbox.deliver("stays"));
        TRY(run_command(host, [](mail::Context& context) -> Result<void> {
          TRY(back_up(context));
          return {};
        }));
        TRY(expunge(inbox.context, inbox.ref, {1}, mail::Expunge::all));
        TRY(inbox.deliver("comes"));
        std::uint64_t owed = 1;
        sim::Process& victim = start_command(host, [&](mail::Context& context) -> Result<void> {
          TRY(back_up(context));
          owed = 2;
          TRY(prune(context.ports().disk, path, {.keep = 1}));
          return {};
        });
        victim.after_steps(steps, [&] { victim.kill(); });
        TRY(victim.wait_for_end());
        has_ended = victim.result().has_value();
        TRY(victim.result().value_or(Result<void>()));
        host.file_system().power_cut(loss);
        return run_command(host, [&](mail::Context& context) -> Result<void> {
          Repository repository = TRY(open(context));
          const std::vector<std::uint64_t> numbers = TRY(repository.numbers());
          EXPECT_THAT(numbers, testing::Contains(owed)) << steps;
          Report report;
          TRY(verify_snapshots(repository, numbers, report));
          EXPECT_EQ(report.counts.failures + TRY(back_up(context)).failures, 0U) << steps;
          return {};
        });
      },
      steps + 1);
  return has_ended;
}

TEST(Backup, APowerCutAtAnyStepLeavesEverySnapshotWhole) {
  for (const Loss loss : {Loss::everything, Loss::nothing, Loss::at_random}) {
    std::uint64_t steps = 0;
    while (!HasFailure() && !cut_power(loss, steps)) ++steps;
    EXPECT_GT(steps, 30U);
  }
}

Result<void> lose_store(Inbox& inbox) {
  TRY(sleep_for(1s));
  TRY(lose(inbox, inbox.world.rados().list({.pool = Pool::index}).objects));
  return lose(inbox, inbox.world.rados().list({.pool = Pool::data}).objects);
}

TEST(Restore, ABackupBetweenTwoOfItsRunsNeverPassesTheHalfForTheWhole) {
  bool has_ended = false;
  std::uint64_t refusals = 0;
  for (std::uint64_t steps = 0; !has_ended && !HasFailure(); ++steps) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      sim::Host& host = inbox.world.add_host("host");
      TRY(inbox.deliver("one"));
      TRY(copy_messages(inbox.context, inbox.ref, {1}, TRY(create_mailbox(inbox.account, "Work"))));
      TRY(run_command(
          host, [](mail::Context& context) -> Result<void> { return without_value(back_up(context)); }));
      TRY(lose_store(inbox));
      const auto restore_all = [](mail::Context& context) -> Result<void> {
        Report report;
        TRY(restore(context, path, {}, report));
        return {};
      };
      sim::Process& victim = start_command(host, restore_all);
      victim.after_steps(steps, [&] { victim.kill(); });
      TRY(victim.wait_for_end());
      has_ended = victim.result().has_value();
      return run_command(host, [&](mail::Context& context) -> Result<void> {
        if (TRY(mail::Directory(context).read_entry("kim")).state == mail::NameRecord::State::active)
          refusals += TRY(back_up(context)).failures;
        TRY(restore_all(context));
        EXPECT_EQ(TRY(back_up(context)).failures, 0U) << steps;
        EXPECT_EQ(TRY(newest_of_kim(context)).usage.messages, 2U) << steps;
        return {};
      });
    });
  }
  EXPECT_GT(refusals, 0U);
}

TEST(Restore, APrunedSnapshotIsNotTakenForADamagedOne) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("goes"));
    TRY(back_up(inbox.context));
    Repository repository = TRY(open(inbox.context));
    const Repository::Found kim{1, TRY(newest_of_kim(inbox.context))};
    EXPECT_THAT(TRY(prune(inbox.context.ports().disk, path, {.forget = {1}})).snapshots, ElementsAre(1));
    EXPECT_THAT(outcome(repository.image_of(kim)), HasSubstr("snapshot 1 has gone"));
    EXPECT_FAILS(Errc::io, repository.image_of(kim));
    return {};
  });
}

TEST(Backup, KeepsAMailboxThatTheRegistryHasLost) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("precious"));
    const mail::MailboxRef work = TRY(create_mailbox(inbox.account, "Work"));
    TRY(move_messages(inbox.context, inbox.ref, {1}, work));
    TRY(back_up(inbox.context));
    TRY(inbox.deliver("new"));
    TRY(inbox.world.rados().write(
        {.object = account_object(work.account), .erase_keys = {mail::account_key::of(work.id)}}));
    for (int run = 0; run < 2; ++run) {
      EXPECT_EQ(TRY(back_up(inbox.context)).failures, 1U);
      EXPECT_EQ(TRY(newest_of_kim(inbox.context)).usage, (mail::Usage{11, 2}));
    }
    return {};
  });
}

Result<void> restore_all(mail::Context& context) {
  Report report;
  TRY(restore(context, path, {}, report));
  return report.counts.failures == 0 ? Result<void>() : fail(Errc::corrupt, "the restore has failures");
}

// Delivers `text`, and checks that no UID of INBOX means another message than it ever has.
using Meanings = std::map<std::pair<std::uint32_t, mail::Uid>, std::string>;
Result<void> deliver_and_check(sim::World& world, mail::Context& context, const char* text,
                               Meanings* meanings) {
  const mail::AccountId id = TRY(mail::Directory(context).find("kim")).account;
  Inbox inbox{world, context, mail::MailboxRef::inbox_of(id), {context, id}};
  TRY(inbox.deliver(text));
  if (meanings == nullptr) return {};
  const std::uint32_t uid_validity = TRY(mail::MailboxView::open(context, inbox.ref)).header().uid_validity;
  for (const mail::Message& message : TRY(inbox.messages())) {
    const std::string bytes = TRY(inbox.read(message.blob));
    EXPECT_EQ(meanings->try_emplace({uid_validity, message.uid}, bytes).first->second, bytes);
  }
  return {};
}

TEST(Restore, OfALostStoreGivesNoUidASecondMeaningWhereverItIsCut) {
  for (std::uint64_t steps = 0, cuts = 0; steps == cuts * 3; steps += 3) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      sim::Host& host = inbox.world.add_host("host");
      Meanings meanings;
      const auto deliver = [&](const char* text, bool checks) {
        return run_command(host, [&](mail::Context& context) {
          return deliver_and_check(inbox.world, context, text, checks ? &meanings : nullptr);
        });
      };
      const auto in_small_batches = [](sim::Process& self) {
        return mail::Context::with(self.ports(), self.rados(), {.batch_messages = 1}, restore_all);
      };
      for (const char* text : {"one", "two"}) TRY(deliver(text, true));
      TRY(run_command(host, [](mail::Context& context) -> Result<void> {
        TRY(back_up(context));
        return {};
      }));
      for (const char* text : {"lost", "lost too"}) TRY(deliver(text, true));

      TRY(lose_store(inbox));
      sim::Process& cut = host.start("restore", in_small_batches);
      cut.after_steps(steps, [&] {
        ++cuts;
        cut.kill();
      });
      TRY(cut.wait_for_end());
      TRY(sleep_for(1h));
      TRY(tolerate(Errc::unavailable, tolerate(Errc::not_found, deliver("in between", false))));
      TRY(run_command(host, restore_all));
      TRY(deliver("new", true));

      TRY(lose_store(inbox));
      TRY(run_command(host, restore_all));
      return deliver("newer", true);
    });
  }
}

TEST(UidGap, FitsForDecadesAndCrossesNoLimit) {
  EXPECT_EQ(uid_next_after_gap(7, -1h), 7 + least_uid_gap);
  EXPECT_TRUE(uid_next_after_gap(1'000'000, 24h * 365 * 50));
  EXPECT_FALSE(uid_next_after_gap(INT32_MAX - least_uid_gap, 0s));
  EXPECT_TRUE(uid_next_after_gap(3'000'000'000, 24h));
  EXPECT_FALSE(uid_next_after_gap(UINT32_MAX - least_uid_gap, 0s));
}

TEST(Restore, ActivatesAScriptOnlyIfDamageHasTakenTheChoice) {
  for (const bool loses_header : {false, true}) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      TRY(put_script(inbox.account, {"main", "discard;"}, true));
      TRY(back_up(inbox.context));
      if (!loses_header) TRY(activate_script(inbox.account, ""));
      TRY(set_subscribed(inbox.account, "INBOX", true));
      WriteOp damage{.object = account_object(inbox.ref.account)};
      const std::string key = mail::account_key::subscriptions;
      damage.keys[loses_header
                      ? mail::account_key::header
                      : TRY(inbox.account.read({}, {{.prefix = key}})).pages.front().entries.begin()->first] =
          "rot";
      TRY(inbox.world.rados().write(damage));
      repair::Report report(true, [](const repair::Finding&) {});
      TRY(server::maintain(inbox.context, {}, report));
      TRY(back_up(inbox.context));
      TRY(restore_all(inbox.context));
      EXPECT_EQ(TRY(list_scripts(inbox.account)).active, loses_header ? "main" : "");
      return {};
    });
  }
}

TEST(Backup, NeverRemembersAMessageThatItLacks) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    bool has_ended = false;
    return for_each_index(2, 2, [&](std::size_t task) -> Result<void> {
      for (int i = 0; task == 0 && !has_ended; ++i) {
        TRY(inbox.deliver("mail"));
        TRY(mail::Tracking(inbox.account, mail::Tracked::duplicate, std::to_string(i)).remember(1h));
      }
      for (int round = 0; task == 1 && round < 10; ++round) {
        TRY(back_up(inbox.context));
        const Snapshot::Account saved = TRY(newest_of_kim(inbox.context));
        const AccountImage image = TRY(TRY(open(inbox.context)).read<AccountImage>(saved.image));
        std::size_t remembered = 0;
        for (const auto& [key, entries] : image.tracking) remembered += entries.size();
        EXPECT_LE(remembered, saved.usage.messages);
      }
      has_ended = true;
      return {};
    });
  });
}

// It gives up its mail while the mailboxes are being copied, as a redirect does that has failed.
struct FleetingOwner final : mail::ObjectOwner {
  Result<std::vector<ObjectId>> objects_of(mail::Account& /*account*/) override { return {}; }
  Result<void> tidy(mail::Account& /*account*/) override { return {}; }
  Result<std::vector<KeptMail>> kept_mail(mail::Account& /*account*/) override {
    return std::exchange(kept, {});
  }

  std::vector<KeptMail> kept;
};

TEST(Backup, HasMailThatEntersAMailboxBehindItsBack) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    FleetingOwner owner;
    owner.kept = {{"record", TRY(inbox.messages()).front().blob}};
    const std::array<mail::ObjectOwner*, 1> owners{&owner};
    TRY(back_up(inbox.context, {.object_owners = owners}));
    const Snapshot::Account saved = TRY(newest_of_kim(inbox.context));
    EXPECT_EQ(TRY(TRY(open(inbox.context)).read<AccountImage>(saved.image)).kept.size(), 1U);
    return {};
  });
}

TEST(Restore, CountsTheCopiesOfAMessageAcrossMailboxes) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    const mail::MailboxRef work = TRY(create_mailbox(inbox.account, "Work"));
    const mail::MailboxRef old = TRY(create_mailbox(inbox.account, "Old"));
    for (const mail::MailboxRef& to : {inbox.ref, work})
      TRY(copy_messages(inbox.context, inbox.ref, {1}, to));
    TRY(back_up(inbox.context));
    TRY(move_messages(inbox.context, inbox.ref, {1}, old));
    TRY(delete_mailbox(inbox.account, "Work"));
    for (int run = 0; run < 2; ++run) {
      TRY(restore_all(inbox.context));
      TRY(sleep_for(1s));
      EXPECT_EQ(TRY(inbox.account.read_header()).used.messages, 3U);
    }
    return {};
  });
}

TEST(Restore, BringsBackAMovedMessageThatIsDamagedOrDoomed) {
  for (const bool is_damaged : {false, true}) {
    Inbox::with({}, [&](Inbox& inbox) -> Result<void> {
      TRY(inbox.deliver("mail"));
      TRY(back_up(inbox.context));
      const mail::MailboxRef work = TRY(create_mailbox(inbox.account, "Work"));
      TRY(move_messages(inbox.context, inbox.ref, {1}, work));
      const mail::FlagRequest doom{{1}, {.flags = {std::to_underlying(mail::Flag::deleted)}}};
      if (is_damaged) TRY(lose(inbox, inbox.data_objects()));
      if (!is_damaged) TRY(change_flags(inbox.context, work, {&doom, 1}));
      TRY(restore_all(inbox.context));
      EXPECT_EQ(inbox.read(TRY(inbox.messages()).at(0).blob), "mail");
      return {};
    });
  }
}

TEST(Restore, TakesNoOtherBytesUnderTheSameKeyForAMovedCopy) {
  Inbox::with({}, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("precious"));
    TRY(back_up(inbox.context));
    const mail::BlobId key = TRY(inbox.messages()).at(0).lasting_id();
    TRY(expunge(inbox.context, inbox.ref, {1}, mail::Expunge::all));
    const mail::MailboxRef other = TRY(create_mailbox(inbox.account, "Other"));
    mail::Upload upload(inbox.context, {&other, 1});
    upload.write("nonsense");
    upload.end_message({}, {});
    TRY(upload.commit_as(
        [&](mail::MailboxEdit& edit, std::span<const mail::Message> messages) -> Result<void> {
          mail::Message twin = messages.front();
          twin.origin = key;
          TRY(edit.add(twin));
          return {};
        }));
    TRY(restore_all(inbox.context));
    EXPECT_EQ(inbox.read(TRY(inbox.messages()).at(0).blob), "precious");
    return {};
  });
}

}  // namespace
}  // namespace restante::transfer
