#pragma once

#include <boost/context/fiber.hpp>

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <optional>

#include "io/scheduler.h"
#include "io/stacks.h"

namespace restante {

// A stack and its place among the waiters. Internal to the scheduler: only sources in io/ include this.
class Fiber : Pinned {
 public:
  enum class Wake : std::uint8_t { signal, timeout, cancellation };

  Fiber(Scheduler& scheduler, TaskGroup& group, std::uint64_t id, Task task)
      : scheduler_(scheduler), group_(group), id_(id), task_(std::move(task)) {}

  static Fiber& current();

  std::uint64_t id() const { return id_; }
  TaskGroup& group() const { return group_; }

  // From the driver's stack. Returns whether the fiber has ended.
  bool resume();

  // From the fiber's own stack.
  Wake wait(std::list<Fiber*>& queue, Instant deadline);
  void yield();
  void trim_stack();

  // From anywhere. Does nothing unless the fiber waits.
  void wake(Wake reason);
  void cancel();
  void set_hurried(bool hurried);  // Then waits end as if their deadline had come.

  bool sees_cancellation() const { return cancelled_ && shields_ == 0; }
  void add_shields(int count) { shields_ += count; }
  bool& frees_space() { return frees_space_; }

 private:
  void start();
  void suspend();

  Scheduler& scheduler_;
  TaskGroup& group_;
  std::uint64_t id_;
  Task task_;

  stacks::Stack stack_;
  boost::context::fiber context_;  // Where the fiber stands while the driver runs, and the reverse.
  boost::context::fiber driver_;
  const void* driver_stack_bottom_ = nullptr;  // For AddressSanitizer.
  std::size_t driver_stack_size_ = 0;
  void* as_thread_ = nullptr;  // For ThreadSanitizer.

  std::list<Fiber*>* queue_ = nullptr;
  std::list<Fiber*>::iterator place_in_queue_;
  std::optional<std::multimap<Instant, Fiber*>::iterator> timer_;
  Wake reason_ = Wake::signal;
  bool cancelled_ = false;
  bool hurried_ = false;
  bool frees_space_ = false;
  int shields_ = 0;
};

}  // namespace restante
