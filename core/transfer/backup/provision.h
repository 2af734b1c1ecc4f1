#pragma once

#include "core/transfer/backup/renamed_accounts.h"
#include "core/transfer/backup/restore.h"

namespace restante::transfer {

// The first half of a restore: gives the store each of `accounts`, sound and able to take its mail back.
// Returns the names of those that it has by then. The report tells of the others.
Result<std::set<std::string>> provide_accounts(mail::Context& context, Repository& repository,
                                               const RestoreOptions& options,
                                               const std::map<std::string, Repository::Found>& accounts,
                                               const Renames& renames, Report& report);

}  // namespace restante::transfer
