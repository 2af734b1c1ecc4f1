#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "io/scheduler.h"

namespace restante::real {

// Threads for work that blocks. The queue needs no bound of its own: nearly every job has a fiber
// waiting for it. The destructor finishes what was submitted.
class WorkerPool : Pinned {
 public:
  explicit WorkerPool(std::size_t threads);
  ~WorkerPool();

  void submit(Task job);  // From any thread.

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> jobs_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace restante::real
