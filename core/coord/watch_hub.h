#pragma once

#include <list>
#include <map>
#include <memory>

#include "io/doorbell.h"
#include "io/object_store.h"
#include "io/task_group.h"

namespace restante::coord {

// Shares one watch for each object among all fibers of a loop, and sets it up again when it breaks. One fiber
// keeps them all, since a loop can have a watch for each of its clients.
class WatchHub : Pinned {
  struct Watched;

 public:
  class Follower : Pinned {
   public:
    // `bell` is rung whenever next() would return.
    Follower(WatchHub& hub, const ObjectId& object, Doorbell* bell = nullptr);
    ~Follower();

    // Suspends until the object may have changed since the last call: after a notify, after a gap in the
    // watch, or when it is time to poll. Else Errc::timed_out or Errc::cancelled.
    Result<void> next(Instant deadline = never);
    bool take_wake_up();  // The same without waiting.

   private:
    std::shared_ptr<Watched> watched_;
    std::uint64_t seen_;
    std::list<Doorbell*>::iterator place_;
  };

  // `tasks` runs the watches, and must be joined before the hub ends.
  WatchHub(ObjectStore& store, TaskGroup& tasks, Duration poll) : store_(store), tasks_(tasks), poll_(poll) {}

 private:
  using Schedule = std::multimap<Instant, std::shared_ptr<Watched>>;

  void schedule(const std::shared_ptr<Watched>& watched, Instant time);
  void keep_watches();
  void visit(const std::shared_ptr<Watched>& watched);
  void set_up(const std::shared_ptr<Watched>& watched);

  ObjectStore& store_;
  TaskGroup& tasks_;
  Duration poll_;
  std::map<ObjectId, std::shared_ptr<Watched>> watched_;
  Schedule visits_;  // One for each that is not being set up.
  WaitQueue rescheduled_;
  bool is_kept_ = false;
};

}  // namespace restante::coord
