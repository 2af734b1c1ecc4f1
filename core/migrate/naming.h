#pragma once

#include "core/access/naming.h"
#include "core/migrate/old_site.h"
#include "core/transfer/remote/folders.h"
#include "core/transfer/report.h"

namespace restante::migrate {

// The settings under which clients see the names that they know.
struct OldNaming {
  static Result<OldNaming> of(const OldSite& site, transfer::remote::Session& session);

  // What to set, and the obstacles.
  std::vector<std::string> differences_from(const access::Naming& naming) const;

  char separator = '/';
  bool has_inbox_prefix = false;
  std::string shared_prefix;  // Both are empty if it has no such namespace.
  std::string public_prefix;
  bool has_public_folders = false;
  std::vector<std::string> obstacles;  // That no setting overcomes.
};

// Reports each folder that clients would find under another name. `root` is that of its names here.
void check_names(const transfer::remote::Catalog& catalog, const access::Naming& naming,
                 const std::string& root, transfer::Report& report);

}  // namespace restante::migrate
