#include "io/thread_lock.h"

namespace restante {

void ThreadLock::hold(const std::function<void()>& body) {
  const std::scoped_lock held(mutex_);
  body();
}

}  // namespace restante
