#include "real/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

namespace restante::real {
namespace {

sigset_t stop_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGTERM);
  ::sigaddset(&signals, SIGINT);
  ::sigaddset(&signals, SIGHUP);
  return signals;
}

}  // namespace

void block_stop_signals() {
  const sigset_t signals = stop_signals();
  INVARIANT(::pthread_sigmask(SIG_BLOCK, &signals, nullptr) == 0);
}

Result<void> wait_for_stop_signal(Loop& loop, const std::function<void()>& on_hangup) {
  const sigset_t signals = stop_signals();
  Descriptor descriptor =
      TRY(Descriptor::checked(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"));
  Pollable source(loop, std::move(descriptor));
  for (signalfd_siginfo received{};; on_hangup()) {
    while (::read(source.get(), &received, sizeof received) < 0) TRY(source.wait_readable(never));
    if (received.ssi_signo != SIGHUP) return {};
  }
}

}  // namespace restante::real
