#include <fmt/core.h>
#include <malloc.h>
#include <sysexits.h>
#include <unistd.h>

#include <csignal>

#include "io/text.h"
#include "tools/restante/commands/commands.h"

namespace restante::program {
namespace {

int status_for(const Error& error) {
  switch (error.code) {
    case Errc::not_found:
      // The admin API has one code for all that is missing, so only the words tell.
      return to_lower(error.message).ends_with("there is no such user") ? EX_NOUSER : EX_NOINPUT;
    case Errc::refused:
      return EX_USAGE;
    case Errc::exists:
      return EX_CANTCREAT;
    case Errc::invalid:
      return EX_CONFIG;
    case Errc::too_large:
    case Errc::corrupt:
    case Errc::unsupported:
      return EX_DATAERR;
    case Errc::denied:
      return EX_NOPERM;
    case Errc::io:
      return EX_IOERR;
    case Errc::unavailable:
      return EX_UNAVAILABLE;
    default:
      return EX_TEMPFAIL;
  }
}

}  // namespace

int complain(const Error& error, int status) {
  (void)std::fputs(fmt::format("restante: {}\n", error.message).c_str(), stderr);
  return status;
}

int exit_status(const Result<void>& result) {
  return result ? EX_OK : complain(result.error(), status_for(result.error()));
}

void show_progress(const std::string& text) {
  if (::isatty(STDERR_FILENO) != 0) (void)std::fputs(("\r\033[K" + text).c_str(), stderr);
}

}  // namespace restante::program

int main(int argc, char** argv) {
  // A closed log or a file size limit is an error to handle, not a reason to die in mid-write.
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  // Left to itself, the allocator keeps a few freed chunks of mail for every thread.
  ::mallopt(M_MMAP_THRESHOLD, 2 << 20);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet.
  return restante::program::run_command_line(argc, argv);
}
