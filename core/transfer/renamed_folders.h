#pragma once

#include "core/transfer/imported_folders.h"
#include "core/transfer/report.h"

namespace restante::transfer {

// Finds the folders that the source has renamed since the last import, and gives their mailboxes the new
// names, unless the user has renamed them too. `report` is the source's.
//
// Returns the places of the new folders of which it could not tell. They are reported, and must wait.
Result<std::set<std::string>> follow_renames(mail::Account& account, Source& source, const Contents& contents,
                                             ImportedFolders& records, Report& report);

}  // namespace restante::transfer
