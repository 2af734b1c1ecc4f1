#pragma once

#include <cstddef>
#include <deque>

#include "io/wait_queue.h"

namespace restante {

// Happens once and stays so.
class Event {
 public:
  void set();
  bool is_set() const { return set_; }
  Result<void> wait(Instant deadline = never);
  void wait_shielded();

 private:
  bool set_ = false;
  WaitQueue waiters_;
};

// First come, first served. Waiting for it ignores cancellation, so hold it only across bounded work.
class Mutex {
 public:
  class Lock : Pinned {
   public:
    explicit Lock(Mutex& mutex);
    ~Lock();

   private:
    Mutex& mutex_;
  };

 private:
  bool held_ = false;
  WaitQueue waiters_;
};

// Many sharers or one owner, first come, first served: a waiting owner holds off later sharers, so a sharer
// must not come twice. Waiting ignores cancellation.
class SharedMutex {
 public:
  class Shared : Pinned {
   public:
    explicit Shared(SharedMutex& mutex);
    ~Shared();

   private:
    SharedMutex& mutex_;
  };

  class Exclusive : Pinned {
   public:
    explicit Exclusive(SharedMutex& mutex);

   private:
    Mutex::Lock entrance_;
  };

 private:
  Mutex entrance_;
  std::size_t sharers_ = 0;
  WaitQueue emptied_;
};

// A bounded queue between fibers. After close(), sending fails with Errc::closed, and so does receiving
// once the queue is empty.
template <class T>
class Channel {
 public:
  explicit Channel(std::size_t capacity) : capacity_(capacity) { INVARIANT(capacity > 0); }

  Result<void> send(T value, Instant deadline = never) {
    TRY(senders_.wait_until([this] { return closed_ || items_.size() < capacity_; }, deadline));
    if (closed_) return fail(Errc::closed);
    items_.push_back(std::move(value));
    receivers_.wake_one();
    return {};
  }

  Result<T> receive(Instant deadline = never) {
    TRY(receivers_.wait_until([this] { return closed_ || !items_.empty(); }, deadline));
    if (items_.empty()) return fail(Errc::closed);
    T value = std::move(items_.front());
    items_.pop_front();
    senders_.wake_one();
    return value;
  }

  void close() {
    closed_ = true;
    senders_.wake_all();
    receivers_.wake_all();
  }

 private:
  std::size_t capacity_;
  std::deque<T> items_;
  bool closed_ = false;
  WaitQueue senders_;
  WaitQueue receivers_;
};

}  // namespace restante
