#pragma once

#include <string>

#include "tools/restante/config/settings.h"

namespace restante::program {

// Where a server's admin socket goes if the settings do not say: into the data directory, or on Ceph, where
// several servers may share a machine, into a private directory that ends with this object.
class AdminSocket : Pinned {
 public:
  ~AdminSocket();

  // The lack of a default place does not stop a server: it is logged, and there is no socket.
  std::optional<Endpoint> choose(const Settings& settings, Log& log);

 private:
  Result<std::string> default_path(const Settings& settings);

  std::string directory_;
};

}  // namespace restante::program
