#pragma once

#include "core/transfer/backup/repository.h"
#include "core/transfer/report.h"

namespace restante::transfer {

using Renames = std::map<std::string, std::string>;  // Each new name by the old one.

// Gives the accounts of snapshots the names that they have by now, in the store or else in the newest
// snapshot. So mail follows its owner and not the name, and no account comes back twice.
Result<Renames> follow_renames(mail::Context& context, Repository& repository,
                               std::map<std::string, Repository::Found>& accounts, Report& report);

}  // namespace restante::transfer
