#include "core/transfer/annotations.h"

#include <fmt/core.h>

#include "core/mail/sharing/annotations.h"
#include "core/mail/sharing/sharing.h"

namespace restante::transfer {

Result<void> check_annotations(mail::Account& account, const mail::MailboxId& mailbox,
                               const std::set<std::string>& names, Report& report) {
  if (names.empty()) return {};
  const std::string place =
      mailbox == mail::MailboxId() ? "the account" : TRY(account.read_entry(mailbox)).name;
  std::map<mail::AccountId, mail::Annotations> by_user = TRY(list_annotations(account, mailbox));
  for (const std::string& name : names) {
    if (by_user[account.id()].contains(name) || by_user[mail::anyone].contains(name)) continue;
    report.shortfall(
        place, fmt::format("it has the annotation {:?} there and not here; set that with SETMETADATA", name));
  }
  return {};
}

}  // namespace restante::transfer
