#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <vector>

#include "io/scheduler.h"
#include "io/task_group.h"
#include "io/wait_queue.h"
#include "real/posix.h"
#include "real/worker_pool.h"

namespace restante::real {

class Loop;

// Runs a Loop's offloaded work on one pool.
class PoolWorkers final : public Workers {
 public:
  PoolWorkers(Loop& loop, WorkerPool& pool) : loop_(loop), pool_(pool) {}
  void run(const std::function<void()>& work) override;

 private:
  Loop& loop_;
  WorkerPool& pool_;
};

class Pollable;

// Drives one Scheduler with epoll and the system's clocks. Only post() and stop() are for other threads.
class Loop final : public Clock {
 public:
  explicit Loop(WorkerPool& pool);
  ~Loop() override;

  static Loop& current();  // Of the calling fiber.

  Instant now() override;
  WallTime wall() override;
  WorkerPool& pool() { return pool_; }

  // Runs `main` as a fiber on the calling thread, and returns when it has.
  void run(Task main);

  // Runs `task` on the loop's thread, outside any fiber.
  void post(Task task);

  // Cancels `main`, also one that has not begun.
  void stop();

 private:
  friend class Pollable;

  void wait_for_events();
  void run_posted();
  void tell_of_hang_ups();

  WorkerPool& pool_;
  PoolWorkers workers_;
  Scheduler scheduler_;
  TaskGroup main_;
  Descriptor epoll_;
  Descriptor doorbell_;
  std::mutex mutex_;
  std::vector<Task> posted_;
  std::list<Pollable*> hung_up_;  // That have not been told yet.
};

// A non-blocking descriptor that fibers can wait on. Wait only after a call has said EAGAIN.
class Pollable : Pinned {
 public:
  Pollable(Loop& loop, Descriptor descriptor);
  ~Pollable();

  int get() const { return descriptor_.get(); }
  Result<void> wait_readable(Instant deadline) { return wait(readers_, deadline); }
  Result<void> wait_writable(Instant deadline) { return wait(writers_, deadline); }

 private:
  friend class Loop;

  Result<void> wait(WaitQueue& queue, Instant deadline);

  Loop& loop_;
  Descriptor descriptor_;
  bool registered_ = false;
  std::optional<std::list<Pollable*>::iterator> place_in_hung_up_;
  WaitQueue readers_;
  WaitQueue writers_;
};

// For any thread. Never negative.
std::chrono::milliseconds time_until(Instant deadline);

}  // namespace restante::real
