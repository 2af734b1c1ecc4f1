#pragma once

#include <map>
#include <string>

#include "core/transfer/remote/session.h"

namespace restante::transfer::remote {

struct Catalog {
  Contents contents;                         // INBOX comes first.
  std::map<std::string, std::string> names;  // The server's own, by Folder::place.
};

// The user's own folders and subscriptions, without those that others share.
Result<Catalog> list_folders(Session& session, Report& report);
// Of the folder that the server calls `name`. None if it has no ACLs, or does not let the user read them.
Result<std::vector<Grant>> list_grants(Session& session, const std::string& name);

}  // namespace restante::transfer::remote
