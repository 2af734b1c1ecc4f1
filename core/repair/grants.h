#pragma once

#include "core/mail/account/account.h"
#include "core/repair/report.h"

namespace restante::repair {

// Checks the ACLs of an account's mailboxes against their grantees: each can find the account and, with
// `drops_stale`, none has been purged.
Result<void> reconcile_grants(mail::Account& owner, const std::string& name, Report& report,
                              bool drops_stale = true);

}  // namespace restante::repair
