#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "core/coord/due_queue.h"
#include "core/mail/context.h"
#include "io/wait_queue.h"

namespace restante::undo {

// No value here bears on safety.
struct Options {
  bool expires = true;    // Whether this server does that work.
  Duration poll = 10min;  // For mail that has had its time. A disk is looked at every minute, or as often.
  std::uint64_t step_bytes = 64U << 20;  // That give way each time the store runs short,
  Duration step_pause = 2s;              // and how long the store then gets to notice.
  // Of the embedded store, which also runs short with less than that free.
  std::string directory;
  std::uint64_t min_free_bytes = 256U << 20;
};

// Empties the recovery areas: of what has had its time and, when the store runs short of space, of the oldest
// of all accounts. Every loop runs one, and rivals only waste work.
class ExpiryWorker : Pinned {
 public:
  ExpiryWorker(mail::Context& context, const Options& options);  // Borrows both.
  ~ExpiryWorker() { context_.shortage_listener() = nullptr; }

  void run();  // Until the fiber is cancelled.

 private:
  bool is_short_of_space();
  Result<void> expire();
  Result<bool> give_way();
  std::uint64_t visit(const coord::DueQueue::Entry& entry, WallTime cutoff);

  mail::Context& context_;
  const Options& options_;
  bool has_met_shortage_ = false;
  WaitQueue shortage_;
  std::set<coord::DueQueue::Entry> failed_;  // In this turn.
};

}  // namespace restante::undo
