#pragma once

#include <functional>
#include <mutex>

#include "io/port.h"

namespace restante {

// Guards a little state that all loops of a process keep together.
class ThreadLock : Pinned {
 public:
  // `body` must be short and not suspend.
  void hold(const std::function<void()>& body);

 private:
  std::mutex mutex_;
};

}  // namespace restante
