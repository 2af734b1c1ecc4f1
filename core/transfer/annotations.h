#pragma once

#include <set>

#include "core/mail/account/account.h"
#include "core/transfer/report.h"

namespace restante::transfer {

// Reports each of these annotations that the account's owner does not have on the mailbox, or with the empty
// id on the server. Any value will do, since it may have been changed here.
Result<void> check_annotations(mail::Account& account, const mail::MailboxId& mailbox,
                               const std::set<std::string>& names, Report& report);

}  // namespace restante::transfer
