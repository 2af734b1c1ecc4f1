#pragma once

#include <string>
#include <vector>

#include "core/transfer/remote/session.h"

namespace restante::transfer::remote {

// What it takes to fetch a message.
struct Stored {
  mail::Uid uid = 0;
  std::uint64_t size = 0;  // Some servers only estimate it.
};

struct Opened {
  FolderListing listing;
  std::vector<Stored> stored;  // One for each of its messages.
};

// Opens the folder that the server calls `name`. A message that it cannot describe is reported and left out.
Result<Opened> list_messages(Session& session, const Folder& folder, const std::string& name, Report& report);

}  // namespace restante::transfer::remote
