#include "io/sync.h"

namespace restante {

void Event::set() {
  set_ = true;
  waiters_.wake_all();
}

Result<void> Event::wait(Instant deadline) {
  return waiters_.wait_until([this] { return set_; }, deadline);
}

void Event::wait_shielded() {
  while (!set_) waiters_.wait_shielded();
}

Mutex::Lock::Lock(Mutex& mutex) : mutex_(mutex) {
  if (mutex_.held_) mutex_.waiters_.wait_shielded();
  mutex_.held_ = true;
}

// The mutex stays held on its way to the next waiter, so that no newcomer overtakes it.
Mutex::Lock::~Lock() { mutex_.held_ = mutex_.waiters_.wake_one(); }

SharedMutex::Shared::Shared(SharedMutex& mutex) : mutex_(mutex) {
  const Mutex::Lock entrance(mutex_.entrance_);
  ++mutex_.sharers_;
}

SharedMutex::Shared::~Shared() {
  if (--mutex_.sharers_ == 0) mutex_.emptied_.wake_all();
}

SharedMutex::Exclusive::Exclusive(SharedMutex& mutex) : entrance_(mutex.entrance_) {
  while (mutex.sharers_ > 0) mutex.emptied_.wait_shielded();
}

}  // namespace restante
