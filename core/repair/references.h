#pragma once

#include "core/mail/account/account.h"
#include "core/repair/report.h"

namespace restante::repair {

// Compares the holders of an account's blobs with its messages, both ways.
Result<void> check_references(mail::Account& account, const std::string& name, Report& report);

// Reads every blob of the account once. Nothing can repair one, and its message stays for a restore to mend.
Result<void> check_blobs(mail::Account& account, const std::string& name, Report& report);

}  // namespace restante::repair
