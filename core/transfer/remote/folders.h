#pragma once

#include <map>
#include <string>

#include "core/transfer/remote/namespaces.h"

namespace restante::transfer::remote {

struct Catalog {
  Contents contents;                         // INBOX comes first.
  std::map<std::string, std::string> names;  // The server's own, by Folder::place.
  bool has_sharing = false;                  // Whether users can reach each other's folders.
  std::vector<std::pair<Namespace::Kind, std::string>> foreign_subscriptions;  // Without their prefixes.
};

// The first two are the user's own folders. With the second, all others come along in their own time.
enum class Scope : std::uint8_t { lone_account, account_of_site, public_folders };

Result<Catalog> list_folders(Session& session, Scope scope, Report& report);
// Of the folder that the server calls `name`. None if it has no ACLs. Errc::denied if it keeps them to
// itself.
Result<std::vector<Grant>> list_grants(Session& session, const std::string& name);

}  // namespace restante::transfer::remote
