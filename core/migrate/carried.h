#pragma once

#include <map>

#include "core/mail/account/account.h"
#include "core/transfer/report.h"

namespace restante::migrate {

// Some settings of an account, such as its scripts or one mailbox's rights, as they are on both sides.
struct SettingGroup {
  using Values = std::map<std::string, std::string>;  // By keys that an operator can read.

  std::string id;  // The same in every run.
  std::string place;
  Values there;
  Values here;
  // Why the old site has not told some, by how their keys begin. One that `there` lacks is then left alone.
  Values unread;
  // Makes that one as it is there, or removes it. Durable on success. Removals come last, by falling key.
  std::function<Result<void>(const std::string& key)> apply;
};

// Brings what the old site has changed since the last run, so what has been changed only here stays. A
// setting that cannot be applied is a failure in the report, and so is an unread one that an earlier run has
// brought. Durable on success.
Result<void> carry(mail::Account& account, std::span<const SettingGroup> groups, transfer::Report& report);
Result<bool> has_carried(mail::Account& account, const std::string& group_id);

}  // namespace restante::migrate
