#pragma once

#include <string_view>
#include <vector>

#include "core/coord/due_queue.h"
#include "core/mail/context.h"

namespace restante::admin {

struct QueueDepth : coord::DueQueue::Depth {
  std::string_view name;
};

// Of every queue of the store, without listing a pool.
Result<std::vector<QueueDepth>> measure_queues(mail::Context& context);

}  // namespace restante::admin
