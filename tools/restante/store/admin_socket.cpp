#include "tools/restante/store/admin_socket.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "real/posix.h"

namespace restante::program {

namespace fs = std::filesystem;

AdminSocket::~AdminSocket() {
  if (!directory_.empty()) ::rmdir(directory_.c_str());
}

// The path is absolute, since commands find it in the registry.
std::optional<Endpoint> AdminSocket::choose(const Settings& settings, Log& log) {
  const std::optional<Endpoint>& given = settings.server.admin.socket;
  const Result<std::string> path = given ? given->path : default_path(settings);
  if (!path) {
    log.warn("no_admin_socket", {{"error", path.error().message + "; set admin.socket"}});
    return std::nullopt;
  }
  std::error_code ignored;
  return Endpoint{.path = fs::absolute(*path, ignored)};
}

Result<std::string> AdminSocket::default_path(const Settings& settings) {
  std::error_code ignored;
  if (!settings.uses_ceph()) {
    fs::path path = fs::path(settings.embedded.directory) / "admin.socket";
    const std::string taken = settings.server.listen.admin.value_or(Endpoint()).path;
    if (fs::absolute(path, ignored).lexically_normal() == fs::absolute(taken, ignored).lexically_normal())
      return fail(Errc::busy, "the admin listener has its usual path");
    return path;
  }
  const fs::path parent = fs::temp_directory_path(ignored);
  if (parent.empty()) return fail(Errc::not_found, "there is no directory for temporary files");
  std::string directory = parent / "restante-XXXXXX";
  if (::mkdtemp(directory.data()) == nullptr) return real::system_failure(directory);
  directory_ = directory;
  return directory + "/admin.socket";
}

}  // namespace restante::program
