#include "real/loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <span>

#include "io/sync.h"

namespace restante::real {

void PoolWorkers::run(const std::function<void()>& work) {
  Event done;
  pool_.submit([&work, &done, &loop = loop_] {
    work();
    loop.post([&done] { done.set(); });
  });
  done.wait_shielded();
}

Loop::Loop(WorkerPool& pool)
    : pool_(pool),
      workers_(*this, pool),
      scheduler_(*this, workers_),
      main_(scheduler_),
      epoll_(::epoll_create1(EPOLL_CLOEXEC)),
      doorbell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  epoll_event event{.events = EPOLLIN, .data = {.ptr = nullptr}};
  INVARIANT(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, doorbell_.get(), &event) == 0);
}

// A thread whose task has already run may still be inside post().
Loop::~Loop() { const std::scoped_lock lock(mutex_); }

Loop& Loop::current() { return dynamic_cast<Loop&>(Scheduler::current().clock()); }

std::chrono::milliseconds time_until(Instant deadline) {
  return std::max(std::chrono::ceil<std::chrono::milliseconds>(
                      deadline - std::chrono::floor<Duration>(std::chrono::steady_clock::now())),
                  0ms);
}

Instant Loop::now() { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }

WallTime Loop::wall() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

void Loop::run(Task main) {
  main_.spawn(std::move(main));
  while (main_.size() > 0) {
    wait_for_events();
    scheduler_.fire_timers();
    // Only those that are runnable now, so that busy fibers cannot keep the others' events waiting.
    for (std::size_t left = scheduler_.runnable(); left > 0; --left) scheduler_.run_one();
  }
}

void Loop::post(Task task) {
  const std::scoped_lock lock(mutex_);
  if (posted_.empty()) ::eventfd_write(doorbell_.get(), 1);
  posted_.push_back(std::move(task));
}

void Loop::stop() {
  post([this] { main_.cancel(); });
}

void Loop::wait_for_events() {
  const Duration until_timer = std::clamp<Duration>(scheduler_.next_timer() - now(), 0s, 1h);
  const auto timeout = scheduler_.runnable() > 0 || !hung_up_.empty()
                           ? 0ms
                           : std::chrono::ceil<std::chrono::milliseconds>(until_timer);
  std::array<epoll_event, 128> events{};
  const int count =
      ::epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(timeout.count()));
  INVARIANT(count >= 0 || errno == EINTR);

  bool rang = false;
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
    auto* pollable = static_cast<Pollable*>(event.data.ptr);
    rang |= pollable == nullptr;
    if (pollable == nullptr) continue;
    if ((event.events & EPOLLRDHUP) != 0) {
      if (!pollable->place_in_hung_up_)
        pollable->place_in_hung_up_ = hung_up_.insert(hung_up_.end(), pollable);
      continue;
    }
    if ((event.events & (EPOLLIN | EPOLLERR | EPOLLHUP)) != 0) pollable->readers_.wake_all();
    if ((event.events & (EPOLLOUT | EPOLLERR | EPOLLHUP)) != 0) pollable->writers_.wake_all();
  }
  if (rang) run_posted();
  tell_of_hang_ups();
}

// When a proxy dies, thousands come at once. The ends of their sessions would keep all others waiting.
void Loop::tell_of_hang_ups() {
  constexpr int most_in_a_round = 8;
  for (int told = 0; told < most_in_a_round && !hung_up_.empty(); ++told) {
    Pollable& pollable = *hung_up_.front();
    hung_up_.pop_front();
    pollable.place_in_hung_up_.reset();
    pollable.readers_.wake_all();
    pollable.writers_.wake_all();
  }
}

void Loop::run_posted() {
  eventfd_t rings = 0;
  ::eventfd_read(doorbell_.get(), &rings);
  std::vector<Task> tasks;
  {
    const std::scoped_lock lock(mutex_);
    tasks.swap(posted_);
  }
  for (Task& task : tasks) task();
}

Pollable::Pollable(Loop& loop, Descriptor descriptor) : loop_(loop), descriptor_(std::move(descriptor)) {}

// Closing is not enough where another loop holds a duplicate.
Pollable::~Pollable() {
  if (place_in_hung_up_) loop_.hung_up_.erase(*place_in_hung_up_);
  if (registered_) ::epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_DEL, get(), nullptr);
}

Result<void> Pollable::wait(WaitQueue& queue, Instant deadline) {
  if (!registered_) {
    epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.ptr = this}};
    if (::epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_ADD, get(), &event) != 0)
      return system_failure("epoll_ctl");
    registered_ = true;
  }
  return queue.wait(deadline);
}

}  // namespace restante::real
