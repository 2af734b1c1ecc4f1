#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "io/sync.h"
#include "real/loop.h"
#include "real/worker_pool.h"

namespace restante::real {

// Connections of a library whose calls block. They have threads of their own, so a server that hangs holds up
// only those who ask it.
template <class Connection>
class ConnectionPool : Pinned {
 public:
  using Connect = std::function<Result<std::unique_ptr<Connection>>(Instant deadline)>;

  ConnectionPool(std::size_t size, Connect connect) : size_(size), connect_(std::move(connect)) {}

  // `work` may outlive the call, so it must borrow nothing. It may run twice. Errc::unavailable from it means
  // that its connection is of no more use.
  template <class T>
  Result<T> run(std::function<Result<T>(Connection&)> work, Instant deadline) {
    const auto call = std::make_shared<Call<T>>();
    call->caller = &Loop::current();
    TRY(submit([this, call, work = std::move(work), deadline] {
      if (call->is_awaited()) call->answer(call, attempt(work, deadline));
    }));
    const Result<void> waited = call->answered.wait(deadline);
    call->leave();
    if (failed_with(waited, Errc::timed_out)) return fail(Errc::unavailable, "no answer has come in time");
    TRY(waited);
    return std::move(call->result).value();
  }

 private:
  static constexpr std::size_t max_waiting = 4096;

  template <class T>
  struct Call {
    bool is_awaited() {
      const std::scoped_lock lock(mutex);
      return caller != nullptr;
    }
    void leave() {
      const std::scoped_lock lock(mutex);
      caller = nullptr;
    }
    void answer(const std::shared_ptr<Call>& self, Result<T> given) {
      const std::scoped_lock lock(mutex);
      if (caller == nullptr) return;
      result = std::move(given);
      caller->post([self] { self->answered.set(); });
    }

    std::mutex mutex;
    Loop* caller = nullptr;  // Null once its fiber has gone on, since then the loop may end.
    std::optional<Result<T>> result;
    Event answered;
  };

  Result<void> submit(Task job) {
    const std::scoped_lock lock(mutex_);
    if (waiting_ == max_waiting) return fail(Errc::unavailable, "too many requests are waiting");
    ++waiting_;
    // Not before: the program first chooses its signals and its user.
    if (!threads_) threads_.emplace(size_);
    threads_->submit([this, job = std::move(job)]() mutable {
      job();
      const std::scoped_lock again(mutex_);
      --waiting_;
    });
    return {};
  }

  // The server may have closed a connection while that was idle.
  template <class T>
  Result<T> attempt(const std::function<Result<T>(Connection&)>& work, Instant deadline) {
    if (std::unique_ptr<Connection> used = take_idle()) {
      Result<T> result = use(std::move(used), work);
      if (!failed_with(result, Errc::unavailable) || time_until(deadline) == 0s) return result;
    }
    return use(TRY(connect_(deadline)), work);
  }

  template <class T>
  Result<T> use(std::unique_ptr<Connection> connection, const std::function<Result<T>(Connection&)>& work) {
    Result<T> result = work(*connection);
    if (failed_with(result, Errc::unavailable)) return result;
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(connection));
    return result;
  }

  std::unique_ptr<Connection> take_idle() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Connection> newest = std::move(idle_.back());
    idle_.pop_back();
    return newest;
  }

  std::size_t size_;
  Connect connect_;
  std::mutex mutex_;
  std::size_t waiting_ = 0;
  std::vector<std::unique_ptr<Connection>> idle_;
  std::optional<WorkerPool> threads_;  // Last, so that they end first.
};

}  // namespace restante::real
