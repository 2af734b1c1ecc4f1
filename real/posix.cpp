#include "real/posix.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <system_error>

namespace restante::real {
namespace {

Errc code_of(int number) {
  switch (number) {
    case ENOENT:
      return Errc::not_found;
    case EEXIST:
    case ENOTEMPTY:
      return Errc::exists;
    case ENOSPC:
    case EDQUOT:
      return Errc::no_space;
    case EACCES:
    case EPERM:
    case EROFS:
      return Errc::denied;
    case EADDRINUSE:
    case EBUSY:
    case EWOULDBLOCK:
      return Errc::busy;
    case ECONNREFUSED:
    case ECONNRESET:
    case EPIPE:
      return Errc::closed;
    case EADDRNOTAVAIL:
    case EAFNOSUPPORT:
    case EHOSTUNREACH:
    case ENETDOWN:
    case ENETUNREACH:
      return Errc::unavailable;
    case EINVAL:
    case EISDIR:
    case ENAMETOOLONG:
    case ENOTDIR:
      return Errc::invalid;
    default:
      return Errc::io;
  }
}

}  // namespace

std::unexpected<Error> system_failure(std::string_view what, int number) {
  return fail(code_of(number), fmt::format("{}: {}", what, std::generic_category().message(number)));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

Result<Descriptor> Descriptor::checked(int number, std::string_view what) {
  if (number < 0) return system_failure(what);
  return Descriptor(number);
}

Result<Descriptor> open_path(const std::string& path, int flags) {
  return Descriptor::checked(uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0600); }),
                             path);
}

Result<void> write_all(const Descriptor& file, std::string_view bytes, std::string_view what) {
  while (!bytes.empty()) {
    const ssize_t written = uninterrupted([&] { return ::write(file.get(), bytes.data(), bytes.size()); });
    if (written < 0) return system_failure(what);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return {};
}

}  // namespace restante::real
