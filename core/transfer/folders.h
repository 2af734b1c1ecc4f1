#pragma once

#include "core/transfer/report.h"
#include "core/transfer/source.h"

namespace restante::transfer {

// The nearest to `name` that a mailbox can have, unless it is too long.
std::string usable_name(const std::string& name);
Folder with_usable_name(const Folder& folder);

using FolderVisitor = std::function<Result<void>(const Folder&, FolderListing&)>;

// Opens each folder, with a usable name. One that cannot be listed or named is reported, and stops no other.
Result<void> for_each_folder(Source& source, const Contents& contents, Report& report,
                             const FolderVisitor& visit);

}  // namespace restante::transfer
