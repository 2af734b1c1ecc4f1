#pragma once

#include "core/transfer/backup/repository.h"
#include "core/transfer/report.h"

namespace restante::transfer {

// Gives the accounts of a snapshot the names that they have in the store by now, so that mail follows its
// owner and not the name. Returns each new name by the old one.
Result<std::map<std::string, std::string>> follow_renames(mail::Context& context, Repository& repository,
                                                          std::map<std::string, Repository::Found>& accounts,
                                                          Report& report);

}  // namespace restante::transfer
