#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/jobs/job.h"
#include "core/jobs/retention_rule.h"
#include "core/mail/account/account.h"

namespace restante::jobs {

// What the job "retention" takes from the configuration, and from the parts above this one.
struct Retention {
  bool is_the_sites = false;  // Else these are only the defaults, and the job must not run.
  std::vector<RetentionRule> rules;
  // With the special uses that a client sees.
  std::function<Result<std::vector<mail::MailboxEntry>>(mail::Account&)> list_mailboxes;
  std::function<Result<bool>(mail::Account&)> review_quota;  // Returns whether the account is near its quota.
};

// That job's work on one account, with ages as of `time`. It counts in `checkpoint`. A part that fails does
// not keep the others from being done. Safe to repeat, also side by side.
Result<void> apply_retention(const Retention& retention, mail::Account& account, const std::string& name,
                             WallTime time, Checkpoint& checkpoint);

}  // namespace restante::jobs
