#pragma once

#include "core/transfer/import.h"
#include "core/transfer/imported_folders.h"
#include "core/transfer/intake.h"

namespace restante::transfer {

struct FolderImportOptions {
  const ImportOptions& import;
  ImportedFolders& records;
  mail::Uid later_uids = UINT32_MAX;  // See NextUids.
};

// Brings what has changed in the source's open folder. `listing` is the intake's, with the keys of
// take_known_keys(). If it has to take keys of its own, `record` says so from then on.
Result<void> import_folder(AccountHold& hold, Intake intake, FolderListing& listing, ImportedFolder& record,
                           const FolderImportOptions& options);

}  // namespace restante::transfer
