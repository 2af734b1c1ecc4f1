#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>

#include "io/scheduler.h"
#include "io/wait_queue.h"

namespace restante {

// Owns fibers. It must be empty when it ends, so its fibers may borrow whatever outlives it.
//
// Cancellation is a request, never an unwind: waits of a cancelled fiber return Errc::cancelled, and the
// fiber ends by returning. Storage calls ignore it, so a write that has begun is seen through.
class TaskGroup : Pinned {
 public:
  explicit TaskGroup(Scheduler& scheduler = Scheduler::current()) : scheduler_(scheduler) {}
  ~TaskGroup() { INVARIANT(members_.empty()); }

  // Neither suspends. A task that joins a cancelled group still runs, and starts out cancelled.
  void spawn(Task task);
  void cancel();

  // Suspends until the group is empty. If the caller is cancelled meanwhile, so is the group.
  void join();
  void cancel_and_join();

  std::size_t size() const { return members_.size(); }

 private:
  friend class Scheduler;
  void forget(const Fiber& fiber);

  Scheduler& scheduler_;
  std::map<std::uint64_t, Fiber*> members_;
  WaitQueue emptied_;
  bool cancelled_ = false;
};

// Runs `body(group)`, then cancels and joins what it has spawned, on every path out of it.
template <class Body>
auto with_tasks(const Body& body) {
  TaskGroup group;
  auto result = body(group);
  group.cancel_and_join();
  return result;
}

// Calls `body(0)` to `body(count - 1)` side by side and waits for all of them.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& body);

// The same in order, and at most `width` at once. After a failure, which it returns, it starts no more.
Result<void> for_each_index(std::size_t count, std::size_t width,
                            const std::function<Result<void>(std::size_t)>& body);

}  // namespace restante
