#include "real/bus_errors.h"

#include <sysexits.h>
#include <unistd.h>

#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <string_view>

namespace restante::real {
namespace {

sigjmp_buf*& way_out() {
  static thread_local sigjmp_buf* buffer = nullptr;  // NOLINT(*-non-const-global-variables): for the handler.
  return buffer;
}

void on_bus_error(int /*signal*/) {
  if (way_out() != nullptr) ::siglongjmp(std::data(*way_out()), 1);
  constexpr std::string_view text =
      "restante: an LMDB file (data.mdb) has been cut short, or its disk cannot be read\n";
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size());
  ::_exit(EX_IOERR);
}

bool install_handler() {
  struct sigaction action{};
  action.sa_handler = on_bus_error;
  action.sa_flags = SA_NODEFER;  // The jump does not restore the signal mask, which would cost a system call.
  return ::sigaction(SIGBUS, &action, nullptr) == 0;
}

}  // namespace

int catching_bus_errors(const std::function<int()>& read) {
  [[maybe_unused]] static const bool is_installed = install_handler();
  sigjmp_buf buffer;
  way_out() = &buffer;
  if (sigsetjmp(std::data(buffer), 0) != 0) {
    way_out() = nullptr;
    return EIO;
  }
  const int status = read();
  way_out() = nullptr;
  return status;
}

}  // namespace restante::real
