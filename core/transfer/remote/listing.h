#pragma once

#include <string>

#include "core/transfer/remote/session.h"

namespace restante::transfer::remote {

// Opens the folder that the server calls `name`. A message that it cannot describe is reported and left out.
Result<FolderListing> list_messages(Session& session, const Folder& folder, const std::string& name,
                                    const Scratch& scratch, Report& report);

// `folder` is Folder::name.
mail::BlobId remote_key(const std::string& folder, std::uint32_t uid_validity, const Listed& message);

}  // namespace restante::transfer::remote
