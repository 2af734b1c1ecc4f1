#pragma once

#include <string>

#include "tools/restante/settings.h"

namespace restante::program {

// Where a server's admin socket goes if the settings do not say: into the data directory, or on Ceph, where
// several servers may share a machine, into a private directory that ends with this object.
class AdminSocket : Pinned {
 public:
  ~AdminSocket();

  Result<Endpoint> choose(const Settings& settings);

 private:
  std::string directory_;
};

}  // namespace restante::program
