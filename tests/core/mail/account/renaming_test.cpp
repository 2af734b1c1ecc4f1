// Renames and the table of domains and aliases, beside damage, purges, backups and restores.

#include "core/mail/account/renaming.h"

#include "core/auth/address_changes.h"
#include "core/auth/user_changes.h"
#include "core/repair/purge.h"
#include "core/transfer/backup/backup.h"
#include "core/transfer/backup/restore.h"
#include "tests/core/repair/harms.h"
#include "tests/core/repair/scrubbing.h"

namespace restante::mail {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

Result<std::vector<std::string>> names_in(Context& context) {
  std::vector<std::string> names;
  TRY(Directory(context).for_each([&](const User& it) { names.push_back(it.name); }));
  return names;
}

// As a command leaves it that dies after step 2.
Result<void> begin_rename(Context& context, const std::string& from, const std::string& to) {
  Directory directory(context);
  const NameRecord before = TRY(directory.read_entry(from));
  NameRecord marked = before;
  marked.successor.emplace().name = to;
  TRY(directory.replace_entry(from, before, marked));
  NameRecord copy = before;
  copy.former_name = from;
  return without_value(directory.replace_entry(to, {}, copy));
}

Result<std::uint64_t> failures_of_backup(Context& context) {
  transfer::Report report;
  TRY(transfer::back_up(context, "/backup", {}, report));
  return report.counts.failures;
}

Result<std::uint64_t> failures_of_restore(Context& context, const transfer::RestoreOptions& options = {}) {
  transfer::Report report;
  TRY(transfer::restore(context, "/backup", options, report));
  return report.counts.failures;
}

Result<void> enter_addresses(auth::Users& users) {
  TRY(enter_domain(users, "example.org", {.quota_bytes = 5000, .is_default = true}));
  return add_alias(users, {"team@example.org", {"kim"}});
}

TEST(Rename, ThatIsCutShortIsFinishedByAScrub) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    TRY(begin_rename(kim.context, "kim", "lee"));
    EXPECT_THAT(TRY(scrub(kim, true, {.scrub = {.grace = 0s}})), ElementsAre("unfinished_rename+"));
    EXPECT_THAT(TRY(names_in(kim.context)), ElementsAre("lee"));
    EXPECT_THAT(TRY(scrub(kim, false)), IsEmpty());
    EXPECT_OK(rename_account(kim.context, "kim", "lee"));
    return {};
  });
}

TEST(Rename, ThatIsCutShortLetsAPurgeTakeOnlyTheNewName) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    TRY(begin_rename(kim.context, "kim", "lee"));
    EXPECT_FAILS(Errc::not_found, repair::purge_user(kim.context, {}, "kim"));
    EXPECT_OK(kim.deliver("Subject: x\r\n\r\n"));
    TRY(begin_rename(kim.context, "lee", "max"));
    TRY(repair::purge_user(kim.context, {}, "max"));
    EXPECT_THAT(TRY(names_in(kim.context)), IsEmpty());
    return {};
  });
}

TEST(Rename, ThatHasStalledTakesNoAliasFromTheNextOwnerOfTheName) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    TRY(begin_rename(kim.context, "kim", "lee"));
    const NameRecord stale = TRY(Directory(kim.context).read_entry("kim"));
    TRY(rename_account(kim.context, "kim", "lee"));
    TRY(Directory(kim.context).add("kim", "hash"));
    AddressTable table(kim.context);
    TRY(table.add_targets({"team@example.org", {"kim"}}));
    EXPECT_OK(finish_renames(kim.context, "kim", stale));
    EXPECT_THAT(TRY(table.find_alias("team@example.org")), ElementsAre("kim"));
    return {};
  });
}

TEST(Rename, ThatHasStalledUndoesNoLaterOne) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    TRY(begin_rename(kim.context, "kim", "lee"));
    const NameRecord stale = TRY(Directory(kim.context).read_entry("kim"));
    TRY(rename_account(kim.context, "kim", "lee"));
    // The later one has taken step 3, so "lee" still leads to the account.
    TRY(begin_rename(kim.context, "lee", "max"));
    TRY(kim.account.update([](AccountEdit& edit) -> Result<void> {
      edit.header.name = "max";
      return {};
    }));
    EXPECT_OK(finish_renames(kim.context, "kim", stale));
    EXPECT_EQ(TRY(kim.account.read_header()).name, "max");
    return {};
  });
}

TEST(Rename, ThatIsCutShortAndLosesEitherShardLeavesOneNameAndAllMail) {
  for (const char* lost : {"kim", "lee"}) {
    Inbox::with({}, [&](Inbox& kim) -> Result<void> {
      TRY(kim.deliver("Subject: x\r\n\r\n"));
      TRY(begin_rename(kim.context, "kim", "lee"));
      TRY(harm::drop(kim.world.rados(), TRY(Directory(kim.context).shard_of(lost))));
      EXPECT_THAT(TRY(scrub(kim, true, {.checks_store = true, .scrub = {.grace = 0s}})),
                  Contains("unfinished_rename+"));
      EXPECT_THAT(TRY(names_in(kim.context)), ElementsAre(TRY(kim.account.read_header()).name));
      EXPECT_THAT(TRY(kim.messages()), SizeIs(1));
      return {};
    });
  }
}

TEST(Rename, TakesARestoreAlongAndGivesTheNextOwnerOfTheNameNothing) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    TRY(kim.deliver("Subject: x\r\n\r\n"));
    EXPECT_EQ(failures_of_backup(kim.context), 0U);
    TRY(expunge(kim.context, kim.ref, {1}, Expunge::all));
    TRY(rename_account(kim.context, "kim", "lee"));
    const User next = TRY(Directory(kim.context).add("kim", "hash"));
    EXPECT_EQ(failures_of_restore(kim.context), 0U);
    EXPECT_THAT(TRY(kim.messages()), SizeIs(1));
    EXPECT_THAT(TRY(kim.messages_of(MailboxRef::inbox_of(next.account))), IsEmpty());
    EXPECT_EQ(failures_of_backup(kim.context), 0U);
    return {};
  });
}

TEST(Rename, IsFollowedByARestoreAfterTheOldEntryAndTheAliasesAreLost) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    auth::Users users(kim.context, {});
    TRY(add_alias(users, {"team@example.org", {"kim"}}));
    TRY(failures_of_backup(kim.context));
    TRY(rename_account(kim.context, "kim", "lee"));
    for (const ObjectId& lost : {TRY(Directory(kim.context).shard_of("kim")), AddressTable::object()})
      TRY(harm::drop(kim.world.rados(), lost));
    EXPECT_EQ(failures_of_restore(kim.context), 0U);
    EXPECT_THAT(TRY(names_in(kim.context)), ElementsAre("lee"));
    EXPECT_THAT(TRY(AddressTable(kim.context).find_alias("team@example.org")), ElementsAre("lee"));
    return {};
  });
}

TEST(Rename, TwiceBetweenBackupsCopiesNoMailAgain) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    TRY(kim.deliver("Subject: x\r\n\r\n"));
    TRY(failures_of_backup(kim.context));
    TRY(rename_account(kim.context, "kim", "lee"));
    TRY(rename_account(kim.context, "lee", "max"));
    transfer::Report report;
    TRY(transfer::back_up(kim.context, "/backup", {}, report));
    EXPECT_EQ(report.counts.unchanged, 1U);
    return {};
  });
}

TEST(LoginSettings, ComeBackWithALostPassword) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    TRY(kim.context.ports().disk.apply(DiskBatch().create("/users", "kim:{PLAIN}secret\n")));
    auth::Users users(kim.context, {.passwd_file = "/users"});
    TRY(add_app_password(users, "kim", "phone"));
    TRY(set_disabled(users, "kim", true));
    const LoginSettings before = TRY(users.find("kim")).login;
    TRY(failures_of_backup(kim.context));
    TRY(harm::drop(kim.world.rados(), TRY(Directory(kim.context).shard_of("kim")), "kim"));
    TRY(scrub(kim, true));
    TRY(users.find("kim"));
    TRY(failures_of_backup(kim.context));
    EXPECT_EQ(failures_of_restore(kim.context), 0U);
    EXPECT_EQ(TRY(users.find("kim")).login, before);
    return {};
  });
}

// `lost` is the first letter of a key, or empty for the whole object.
Result<void> lose_and_restore(Inbox& kim, const std::string& lost, bool flips) {
  auth::Users users(kim.context, {});
  TRY(enter_addresses(users));
  const Addresses before = TRY(list_addresses(users));
  TRY(failures_of_backup(kim.context));
  sim::RadosCluster& rados = kim.world.rados();
  const std::string key = TRY(harm::stored_in(rados, AddressTable::object())).lower_bound(lost)->first;
  if (lost.empty()) TRY(harm::drop(rados, AddressTable::object()));
  if (!lost.empty())
    TRY(flips ? harm::flip(rados, AddressTable::object(), key, 9)
              : harm::drop(rados, AddressTable::object(), key));

  for (const bool is_repaired : {false, true}) {
    if (is_repaired) {
      EXPECT_THAT(TRY(scrub(kim, true)), Contains("damaged_record+"));
    }
    std::vector<std::string> outside;
    EXPECT_FALSE(failed_with(users.expand("team@example.org", outside), Errc::not_found));
    EXPECT_NE(users.has_domain("example.org"), false);
  }
  const bool has_losses = lost != "r";
  EXPECT_EQ(TRY(scrub(kim, false)), std::vector<std::string>(has_losses ? 1 : 0, "lost_aliases"));
  EXPECT_EQ(failures_of_backup(kim.context), has_losses ? 1U : 0U);
  EXPECT_EQ(failures_of_restore(kim.context), 0U);
  EXPECT_EQ(TRY(list_addresses(users)), before);
  EXPECT_THAT(TRY(scrub(kim, false)), IsEmpty());
  return {};
}

TEST(AddressTable, ThatLosesAnyPartBouncesNothingAndIsMendedByARestore) {
  for (const char* lost : {"", "a", "d", "h", "r"}) {
    for (const bool flips : {false, true}) {
      SCOPED_TRACE(lost);
      Inbox::with({}, [&](Inbox& kim) { return lose_and_restore(kim, lost, flips); });
    }
  }
}

TEST(AddressTable, ThatIsLostHoldsUpNoUsersMailAndCanBeGivenUp) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    auth::Users users(kim.context, {});
    TRY(enter_addresses(users));
    TRY(users.add("lee@example.org", "hash"));
    TRY(harm::drop(kim.world.rados(), AddressTable::object()));
    EXPECT_THAT(TRY(users.find_alias("lee@example.org")), IsEmpty());
    EXPECT_EQ(users.has_domain("example.org"), true);
    EXPECT_FAILS(Errc::corrupt, users.find_alias("team@example.org"));
    EXPECT_THAT(TRY(scrub(kim, true, {.checks_store = true, .scrub = {.expunges_damaged = true}})),
                ElementsAre("damaged_record+", "lost_aliases+"));
    EXPECT_THAT(TRY(users.find_alias("team@example.org")), IsEmpty());
    return {};
  });
}

TEST(AddressTable, ThatIsSoundGetsNoRemovedAliasBackFromARestore) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    auth::Users users(kim.context, {});
    TRY(enter_addresses(users));
    TRY(failures_of_backup(kim.context));
    TRY(remove_alias(users, {"team@example.org"}));
    EXPECT_EQ(failures_of_restore(kim.context), 0U);
    EXPECT_THAT(TRY(list_addresses(users)).aliases, IsEmpty());
    return {};
  });
}

TEST(AddressTable, OutdatesWhatAServerRemembersOfBareNames) {
  Inbox::with({}, [](Inbox& kim) -> Result<void> {
    auth::Users users(kim.context, {});
    for (int time = 0; time < 3; ++time) EXPECT_OK(users.find_recipient("kim@far.example"));
    TRY(enter_domain(users, "example.org", {}));
    EXPECT_FAILS(Errc::not_found, users.find_recipient("kim@far.example"));
    EXPECT_OK(users.find_recipient("kim@example.org"));
    return {};
  });
}

}  // namespace
}  // namespace restante::mail
