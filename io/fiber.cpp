#include "io/fiber.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace restante {
namespace {

using boost::context::stack_context;

// Debian's Boost.Context does not tell AddressSanitizer when the stack changes, so we do.
#ifdef __SANITIZE_ADDRESS__
constexpr auto start_switch = __sanitizer_start_switch_fiber;
constexpr auto finish_switch = __sanitizer_finish_switch_fiber;
constexpr auto unpoison = __asan_unpoison_memory_region;
#else
constexpr auto start_switch = [](void**, const void*, std::size_t) {};
constexpr auto finish_switch = [](void*, const void**, std::size_t*) {};
constexpr auto unpoison = [](const void*, std::size_t) {};
#endif

// Nor ThreadSanitizer, which keeps a call stack for each fiber. The driver tells it of both switches, so that
// no call is entered on one of those stacks and left on another.
bool resume_as_thread([[maybe_unused]] void*& thread, const auto& resume) {
#ifdef __SANITIZE_THREAD__
  void* const driver = __tsan_get_current_fiber();
  if (thread == nullptr) thread = __tsan_create_fiber(0);
  __tsan_switch_to_fiber(thread, 0);
  const bool has_ended = resume();
  __tsan_switch_to_fiber(driver, 0);
  if (has_ended) __tsan_destroy_fiber(thread);
  return has_ended;
#else
  return resume();
#endif
}

// Lends Boost a stack that the Fiber gives back itself, after the last switch away from it.
struct BorrowedStack {
  stack_context stack;
  stack_context allocate() const { return stack; }
  static void deallocate(stack_context& /*stack*/) {}
};

// Unwinds a killed fiber. It is no std::exception, so that no ordinary handler takes it.
struct Killed {};

}  // namespace

Fiber& Fiber::current() { return *Scheduler::current().running_; }

void Fiber::start() {
  stack_ = stacks::take();
  stack_context lent;
  lent.size = stack_.memory.size();
  lent.sp = std::to_address(stack_.memory.end());
  context_ = {std::allocator_arg, BorrowedStack{lent}, [this](boost::context::fiber&& driver) {
                finish_switch(nullptr, &driver_stack_bottom_, &driver_stack_size_);
                driver_ = std::move(driver);
                try {
                  Task task = std::move(task_);
                  if (!scheduler_.killed_) task();
                } catch (const Killed&) {
                  INVARIANT(scheduler_.killed_);
                }
                start_switch(nullptr, driver_stack_bottom_, driver_stack_size_);
                return std::move(driver_);
              }};
}

bool Fiber::resume() {
  return resume_as_thread(as_thread_, [this] {
    if (!context_) start();
    void* fake_stack = nullptr;
    start_switch(&fake_stack, stack_.memory.data(), stack_.memory.size());
    context_ = std::move(context_).resume();
    finish_switch(fake_stack, nullptr, nullptr);
    stacks::check_for_overflow(stack_);
    if (context_) return false;
    unpoison(stack_.memory.data(), stack_.memory.size());
    stacks::give_back(stack_);
    return true;
  });
}

void Fiber::suspend() {
  // The C++ runtime keeps exception state for each thread, so it must not travel between fibers.
  INVARIANT(std::uncaught_exceptions() == 0 && !std::current_exception());
  void* fake_stack = nullptr;
  start_switch(&fake_stack, driver_stack_bottom_, driver_stack_size_);
  driver_ = std::move(driver_).resume();
  finish_switch(fake_stack, &driver_stack_bottom_, &driver_stack_size_);
  if (scheduler_.killed_) throw Killed();
}

Fiber::Wake Fiber::wait(std::list<Fiber*>& queue, Instant deadline) {
  if (sees_cancellation()) return Wake::cancellation;
  if (hurried_ && shields_ == 0) return Wake::timeout;
  queue_ = &queue;
  place_in_queue_ = queue.insert(queue.end(), this);
  if (deadline != never) timer_ = scheduler_.timers_.emplace(deadline, this);
  suspend();
  return reason_;
}

void Fiber::yield() {
  scheduler_.runnable_.push_back(this);
  suspend();
}

void Fiber::trim_stack() {
  constexpr std::ptrdiff_t own_frames_bytes = 1024;
  stacks::trim(stack_, std::prev(static_cast<const char*>(__builtin_frame_address(0)), own_frames_bytes));
}

void Fiber::wake(Wake reason) {
  if (queue_ == nullptr) return;
  std::exchange(queue_, nullptr)->erase(place_in_queue_);
  if (timer_) scheduler_.timers_.erase(*timer_);
  timer_.reset();
  reason_ = reason;
  scheduler_.runnable_.push_back(this);
}

void Fiber::set_hurried(bool hurried) {
  hurried_ = hurried;
  if (hurried_ && shields_ == 0) wake(Wake::timeout);
}

void Fiber::cancel() {
  cancelled_ = true;
  if (sees_cancellation()) wake(Wake::cancellation);
}

}  // namespace restante
