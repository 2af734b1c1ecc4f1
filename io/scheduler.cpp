#include "io/scheduler.h"

#include <utility>

#include "io/fiber.h"
#include "io/task_group.h"
#include "io/wait_queue.h"

namespace restante {
namespace {

thread_local Scheduler* current_scheduler = nullptr;

}  // namespace

Scheduler::Scheduler(Clock& clock, Workers& workers) : clock_(clock), workers_(workers) {}

Scheduler::~Scheduler() { INVARIANT(fibers_.empty()); }

Scheduler& Scheduler::current() {
  INVARIANT(current_scheduler != nullptr);
  return *current_scheduler;
}

std::uint64_t Scheduler::runnable_at(std::size_t position) const { return runnable_.at(position)->id(); }

void Scheduler::run_one(std::size_t position) {
  INVARIANT(position < runnable_.size());
  Fiber& fiber = *runnable_[position];
  runnable_.erase(runnable_.begin() + static_cast<std::ptrdiff_t>(position));
  resume(fiber);
}

Instant Scheduler::next_timer() const { return timers_.empty() ? never : timers_.begin()->first; }

void Scheduler::fire_timers() {
  if (timers_.empty()) return;
  const Instant now = clock_.now();
  while (next_timer() <= now) timers_.begin()->second->wake(Fiber::Wake::timeout);
}

void Scheduler::kill() {
  killed_ = true;
  // A fiber may borrow from older ones, since its group was there before it.
  while (!fibers_.empty()) {
    Fiber& youngest = *fibers_.rbegin()->second;
    youngest.wake(Fiber::Wake::signal);
    resume(youngest);
  }
  runnable_.clear();
}

Fiber* Scheduler::spawn(TaskGroup& group, Task task) {
  if (killed_) return nullptr;
  const std::uint64_t id = ++births_;
  Fiber* fiber =
      fibers_.emplace(id, std::make_unique<Fiber>(*this, group, id, std::move(task))).first->second.get();
  fiber->frees_space() = running_ != nullptr && running_->frees_space();
  runnable_.push_back(fiber);
  return fiber;
}

void Scheduler::resume(Fiber& fiber) {
  INVARIANT(current_scheduler == nullptr);
  current_scheduler = this;
  running_ = &fiber;
  const bool finished = fiber.resume();
  running_ = nullptr;
  current_scheduler = nullptr;
  if (finished) {
    fiber.group().forget(fiber);
    fibers_.erase(fiber.id());
  }
}

Instant deadline_in(Duration duration) {
  const Instant now = Scheduler::current().clock().now();
  return duration >= never - now ? never : now + duration;
}

Result<void> sleep_for(Duration duration) {
  WaitQueue nobody;
  return tolerate(Errc::timed_out, nobody.wait(deadline_in(duration)));
}

void yield() { Fiber::current().yield(); }

bool is_cancelled() { return Fiber::current().sees_cancellation(); }

void trim_stack() { Fiber::current().trim_stack(); }

bool has_room_for_fibers() { return stacks::has_room(); }

Canceller::Canceller() : fiber_(Fiber::current()) {}

void Canceller::cancel() { fiber_.cancel(); }

Shield::Shield() : fiber_(Fiber::current()) { fiber_.add_shields(1); }

Shield::~Shield() { fiber_.add_shields(-1); }

FreeingSpace::FreeingSpace(bool frees)
    : fiber_(Fiber::current()), before_(std::exchange(fiber_.frees_space(), frees)) {}

FreeingSpace::~FreeingSpace() { fiber_.frees_space() = before_; }

bool FreeingSpace::is_active() { return Fiber::current().frees_space(); }

}  // namespace restante
