#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <type_traits>

#include "io/clock.h"
#include "io/result.h"

namespace restante {

class Fiber;
class TaskGroup;

using Task = std::move_only_function<void()>;

// Where blocking and heavy work runs: other threads in production, a seeded delay in the simulator.
class Workers : public Port {
 public:
  // Suspends until `work` has run, and ignores cancellation, so `work` may borrow from the caller.
  // It must touch no port and nothing that other fibers use.
  virtual void run(const std::function<void()>& work) = 0;
};

// Runs the fibers of one thread, or of one simulated process. It makes no choice by itself: a driver
// says which fiber runs next and when timers fire.
class Scheduler : Pinned {
 public:
  Scheduler(Clock& clock, Workers& workers);
  ~Scheduler();

  // The scheduler of the calling fiber.
  static Scheduler& current();

  Clock& clock() { return clock_; }
  Workers& workers() { return workers_; }

  std::size_t runnable() const { return runnable_.size(); }
  std::uint64_t runnable_at(std::size_t position) const;  // That fiber's number, by order of birth.
  // Runs one fiber until it suspends or ends. Position 0 has waited longest.
  void run_one(std::size_t position = 0);
  Instant next_timer() const;
  void fire_timers();

  // Ends every fiber where it stands, as the death of a process does. Stacks unwind, youngest fiber
  // first, so logic must not suspend in a destructor or a `catch`, nor swallow a foreign exception.
  void kill();

 private:
  friend class Fiber;
  friend class TaskGroup;

  Fiber* spawn(TaskGroup& group, Task task);
  void resume(Fiber& fiber);

  Clock& clock_;
  Workers& workers_;
  std::map<std::uint64_t, std::unique_ptr<Fiber>> fibers_;  // By order of birth.
  std::uint64_t births_ = 0;
  std::deque<Fiber*> runnable_;
  std::multimap<Instant, Fiber*> timers_;
  Fiber* running_ = nullptr;
  bool killed_ = false;
};

// The functions below act on the calling fiber.

// Saturates, so Duration::max() means `never`.
Instant deadline_in(Duration duration);

// Fails only with Errc::cancelled.
Result<void> sleep_for(Duration duration);

// Lets the other runnable fibers go first.
void yield();

bool is_cancelled();

// Before a long wait: gives back the memory that deeper calls have touched.
void trim_stack();

// False if a new client's fibers could find no stack.
bool has_room_for_fibers();

// Lets others cancel the fiber that has made it, which must outlive it.
class Canceller : Pinned {
 public:
  Canceller();
  void cancel();  // Does not suspend.

 private:
  Fiber& fiber_;
};

// While one exists, the fiber's waits ignore cancellation.
class Shield : Pinned {
 public:
  Shield();
  ~Shield();

 private:
  Fiber& fiber_;
};

// While one exists, the work of the fiber, and of those that it spawns, counts as freeing space. Only such
// work may write to a store that is full. With `false`, it does not count, whatever its caller is doing.
class FreeingSpace : Pinned {
 public:
  explicit FreeingSpace(bool frees = true);
  ~FreeingSpace();

  static bool is_active();

 private:
  Fiber& fiber_;
  bool before_;
};

// Returns what `work` returns; see Workers::run.
template <class Work>
auto offload(const Work& work, Workers& workers = Scheduler::current().workers()) {
  std::optional<std::invoke_result_t<const Work&>> result;
  workers.run([&] { result.emplace(work()); });
  INVARIANT(result.has_value());
  return std::move(*result);
}

}  // namespace restante
