#include "core/jobs/retention.h"

#include <algorithm>
#include <optional>

#include "core/jobs/plan.h"
#include "core/mail/account/account_name.h"
#include "core/mail/history/history.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/sharing/sharing.h"
#include "core/mail/write/expunge.h"
#include "io/scheduler.h"

namespace restante::jobs {
namespace {

using RetentionRules = std::vector<RetentionRule>;

const RetentionRule* rule_for(const RetentionRules& rules, std::string_view use, std::string_view domain) {
  const auto rank = [](const RetentionRule& it) { return std::pair(!it.domain.empty(), !it.use.empty()); };
  const RetentionRule* best = nullptr;
  for (const RetentionRule& rule : rules) {
    const bool fits = (rule.use.empty() || rule.use == use) && (rule.domain.empty() || rule.domain == domain);
    if (fits && (best == nullptr || rank(rule) > rank(*best))) best = &rule;
  }
  return best;
}

// None if it keeps its mail. Of the rules for several uses, the most lenient counts.
std::optional<Duration> longest_stay_in(const mail::MailboxEntry& entry, const RetentionRules& rules,
                                        std::string_view domain) {
  std::optional<Duration> longest;
  for (const std::string& use : entry.uses) {
    const RetentionRule* rule = rule_for(rules, use, domain);
    if (rule == nullptr) continue;
    if (!rule->age) return std::nullopt;
    longest = std::max(longest, rule->age);
  }
  return longest;
}

Result<void> expunge_older(mail::Context& context, const mail::MailboxRef& mailbox, Duration age,
                           WallTime time, std::uint64_t& removed) {
  mail::MailboxView view = TRY(mail::MailboxView::open(context, mailbox));
  mail::UidSet old;
  TRY(view.visit(view.uids(), [&](const mail::Messages& batch) -> Result<void> {
    for (const auto& [uid, message] : batch) {
      if (has_stayed_for(message, age, time)) old.append(uid);
    }
    return sleep_for(0s);
  }));
  for (const mail::UidSet& batch : old.split(context.limits().batch_edits())) {
    TRY(sleep_for(0s));
    const mail::UidSet gone = TRY(expunge(context, mailbox, batch, mail::Expunge::all));
    removed += gone.size();
  }
  return {};
}

Result<void> expunge_by_rules(const Retention& retention, mail::Account& account, const std::string& name,
                              WallTime time, Checkpoint& checkpoint) {
  // Clients see no uses among the public folders.
  if (retention.rules.empty() || account.id() == mail::public_account) return {};
  mail::Context& context = account.context();
  const std::string in_ascii = mail::in_ascii(name);
  Result<void> all;
  for (const mail::MailboxEntry& entry : TRY(retention.list_mailboxes(account))) {
    const mail::MailboxRef mailbox{account.id(), entry.id};
    const std::optional<Duration> age = longest_stay_in(entry, retention.rules, mail::domain_of(in_ascii));
    if (!age || mailbox == mail::MailboxRef::inbox_of(account.id())) continue;
    std::uint64_t removed = 0;
    const Result<void> done = expunge_older(context, mailbox, *age, time, removed);
    if (all) all = tolerate(Errc::not_found, done);  // It has been deleted meanwhile.
    checkpoint.removed += removed;
    if (removed > 0)
      context.ports().log.info(
          "retention_applied",
          {{"user", name}, {"mailbox", entry.name}, {"messages", std::to_string(removed)}});
  }
  return all;
}

}  // namespace

Result<void> apply_retention(const Retention& retention, mail::Account& account, const std::string& name,
                             WallTime time, Checkpoint& checkpoint) {
  const Result<void> expunged = expunge_by_rules(retention, account, name, time, checkpoint);
  const Result<bool> is_near_quota = retention.review_quota(account);
  checkpoint.near_quota += is_near_quota == true ? 1 : 0;
  const Result<void> trimmed = trim_history(account);
  TRY(expunged);
  TRY(trimmed);
  return without_value(is_near_quota);
}

}  // namespace restante::jobs
