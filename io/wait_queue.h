#pragma once

#include <list>

#include "io/clock.h"
#include "io/result.h"

namespace restante {

class Fiber;

// The one way to suspend. Waking does not suspend, and works from a driver as well as from a fiber.
class WaitQueue : Pinned {
 public:
  WaitQueue() = default;
  ~WaitQueue() { wake_all(); }  // Has waiters only while a process is being killed.

  // Until woken, or else Errc::timed_out or Errc::cancelled.
  Result<void> wait(Instant deadline = never);

  // Succeeds at once if `ready()` holds, even in a cancelled fiber.
  Result<void> wait_until(const auto& ready, Instant deadline = never) {
    while (!ready()) TRY(wait(deadline));
    return {};
  }

  // Until woken, whatever else happens.
  void wait_shielded();

  bool wake_one();  // The one that has waited longest; false if there is none.
  void wake_all();

 private:
  std::list<Fiber*> waiters_;
};

}  // namespace restante
