#include "core/jobs/last_runs.h"
#include "core/jobs/runner.h"
#include "core/server/maintenance.h"
#include "core/server/server.h"
#include "tests/core/mail/inbox.h"

namespace restante::jobs::retention_test {
namespace {

using mail::Inbox;

Result<Job> run_retention(Inbox& it, const std::vector<RetentionRule>& rules, bool is_the_sites = true) {
  const server::Config config{.retention = rules};
  JobStore job_store(it.context, {});
  return see_through(job_store, server::job_contexts(it.context, config, is_the_sites),
                     TRY(job_store.post({.kind = Kind::retention}, true)).id, [](const Job&) {});
}

Result<mail::MailboxRef> add_with_mail(Inbox& it, const std::string& name,
                                       const std::set<std::string>& uses) {
  const mail::MailboxRef mailbox = TRY(create_mailbox(it.account, name, {.uses = uses}));
  TRY(copy_messages(it.context, it.ref, {1}, mailbox));
  return mailbox;
}

TEST(Retention, GivesEachMessageItsTimeInTheMailbox) {
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    const std::vector<RetentionRule> rules{{"Trash", "", 24h * 30}};
    TRY(it.deliver("Subject: old\r\n\r\n"));
    const mail::MailboxRef trash = TRY(add_with_mail(it, "Trash", {}));
    TRY(sleep_for(24h * 29));
    TRY(move_messages(it.context, it.ref, {1}, trash));
    EXPECT_EQ(TRY(run_retention(it, rules)).checkpoint.removed, 0);
    TRY(sleep_for(25h));
    EXPECT_EQ(TRY(run_retention(it, rules)).checkpoint.removed, 1);
    EXPECT_EQ(TRY(mail::MailboxView::open(it.context, trash)).uids().text(), "2");
    return {};
  });
}

TEST(Retention, TakesTheMostLenientRuleOfSeveralUses) {
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    const std::vector<RetentionRule> rules{
        {"Trash", "", 24h}, {"Junk", "", 72h}, {"Archive", "", std::nullopt}};
    TRY(it.deliver("Subject: old\r\n\r\n"));
    const mail::MailboxRef both = TRY(add_with_mail(it, "Both", {"Trash", "Junk"}));
    const mail::MailboxRef kept = TRY(add_with_mail(it, "Kept", {"Trash", "Archive"}));
    TRY(sleep_for(48h));
    EXPECT_EQ(TRY(run_retention(it, rules)).checkpoint.removed, 0);
    TRY(sleep_for(48h));
    TRY(run_retention(it, rules));
    EXPECT_EQ(TRY(it.messages_of(both)).size(), 0);
    EXPECT_EQ(TRY(it.messages_of(kept)).size(), 1);
    return {};
  });
}

TEST(Retention, GivesNoUseToANamesakeWhileTheRealTrashIsDamaged) {
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    TRY(it.deliver("Subject: old\r\n\r\n"));
    const mail::MailboxRef bin = TRY(add_with_mail(it, "Bin", {"Trash"}));
    const mail::MailboxRef namesake = TRY(add_with_mail(it, "Trash", {}));
    TRY(sleep_for(48h));
    TRY(it.context.unchecked_store().write_one(
        {.object = mail::account_object(it.ref.account), .keys = {{mail::account_key::of(bin.id), "rot"}}}));
    EXPECT_EQ(TRY(run_retention(it, {{"Trash", "", 24h}})).checkpoint.left_wrong, 1);
    EXPECT_EQ(TRY(it.messages_of(namesake)).size(), 1);
    EXPECT_EQ(TRY(read_last_runs(it.context)).retention.left_wrong, 1);
    return {};
  });
}

TEST(Retention, FailsWithoutTheSitesRules) {
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    EXPECT_EQ(TRY(run_retention(it, {}, false)).state, State::failed);
    EXPECT_EQ(TRY(read_last_runs(it.context)).retention.ended, WallTime());
    return {};
  });
}

}  // namespace
}  // namespace restante::jobs::retention_test
