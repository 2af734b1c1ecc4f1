#include "tools/restante/admin_socket.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "real/posix.h"

namespace restante::program {

namespace fs = std::filesystem;

AdminSocket::~AdminSocket() {
  if (!directory_.empty()) ::rmdir(directory_.c_str());
}

// The path is absolute, since commands find it in the register.
Result<Endpoint> AdminSocket::choose(const Settings& settings) {
  std::error_code ignored;
  const auto at = [&](const fs::path& path) { return Endpoint{.path = fs::absolute(path, ignored)}; };
  if (settings.server.admin.socket) return at(settings.server.admin.socket->path);
  if (!settings.uses_ceph()) return at(fs::path(settings.embedded.directory) / "admin.socket");
  std::string directory = fs::temp_directory_path(ignored) / "restante-XXXXXX";
  if (::mkdtemp(directory.data()) == nullptr)
    return real::system_failure("no place for the admin socket, so set admin.socket: " + directory);
  directory_ = directory;
  return at(fs::path(directory) / "admin.socket");
}

}  // namespace restante::program
