#include "io/wait_queue.h"

#include "io/fiber.h"

namespace restante {

Result<void> WaitQueue::wait(Instant deadline) {
  const Fiber::Wake reason = Fiber::current().wait(waiters_, deadline);
  if (reason == Fiber::Wake::signal) return {};
  return fail(reason == Fiber::Wake::timeout ? Errc::timed_out : Errc::cancelled);
}

void WaitQueue::wait_shielded() {
  const Shield shield;
  Fiber::current().wait(waiters_, never);
}

bool WaitQueue::wake_one() {
  if (waiters_.empty()) return false;
  waiters_.front()->wake(Fiber::Wake::signal);
  return true;
}

void WaitQueue::wake_all() {
  while (wake_one()) {
  }
}

}  // namespace restante
