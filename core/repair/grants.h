#pragma once

#include "core/mail/account/account.h"
#include "core/repair/report.h"

namespace restante::repair {

// Checks the ACLs of an account's mailboxes against their grantees: none has been purged, and each can find
// the account.
Result<void> reconcile_grants(mail::Account& owner, const std::string& name, Report& report);

}  // namespace restante::repair
