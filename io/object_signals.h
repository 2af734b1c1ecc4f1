#pragma once

#include <map>
#include <memory>
#include <string>

#include "io/object_store.h"
#include "io/wait_queue.h"

namespace restante {

// The waiting side of a Watch, for implementations. wake() and close() need no fiber.
class WakeUps {
 public:
  void wake();
  void close();
  Result<void> next(Instant deadline);
  bool forward_to(Watch::Listener listener);  // Null ends that.

 private:
  Watch::Listener listener_;
  bool woken_ = false;
  bool closed_ = false;
  WaitQueue waiters_;
};

// Locks and watches in memory, for the stores that are their own server.
class ObjectSignals : Pinned {
 public:
  Result<void> lock(const LockOp& op, Instant now);
  std::unique_ptr<Watch> watch(const ObjectId& object);
  void notify(const ObjectId& object);
  void break_watches(const ObjectId& object);
  void object_removed(const ObjectId& object);

 private:
  class TableWatch;
  struct Hold {
    std::string holder;
    Instant expiry;
  };

  std::map<ObjectId, Hold> locks_;
  std::multimap<ObjectId, WakeUps> watches_;
};

}  // namespace restante
