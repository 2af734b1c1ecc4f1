#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/coord/due_queue.h"
#include "core/mail/context.h"

namespace restante::jobs {

// One server's part in working off a due queue of the admin store.
struct QueueWorker {
  // Until the fiber is cancelled. It takes the queue's lease only while something is due, so an idle store
  // sees no write and servers share the load.
  void run() const;

  mail::Context& context;
  std::string queue;  // Also the name of its alarm.
  // Moves or removes the entry, at least in the end. If it fails, the entry is put off by `poll`.
  std::function<Result<void>(const coord::DueQueue::Entry&)> visit;
  std::string_view failure_event;  // For the log.
  std::size_t concurrency = 1;
  Duration lease;
  Duration poll;
};

}  // namespace restante::jobs
