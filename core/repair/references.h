#pragma once

#include "core/mail/account/account.h"
#include "core/mail/object_owner.h"
#include "core/repair/report.h"

namespace restante::repair {

// Compares the holders of an account's blobs with its messages, both ways.
Result<void> check_references(mail::Account& account, const std::string& name,
                              mail::ObjectOwners object_owners, Report& report);

// Reads every blob of the account once. Nothing can repair one, so its message stays for a restore to mend,
// unless the caller `expunges` such messages.
Result<void> check_blobs(mail::Account& account, const std::string& name, bool expunges, Report& report);

}  // namespace restante::repair
