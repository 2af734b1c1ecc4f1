#pragma once

#include "real/loop.h"

namespace restante::real {

// Keeps SIGTERM, SIGINT and SIGHUP for wait_for_stop_signal(). Threads inherit this, so call it before any
// starts.
void block_stop_signals();

// Suspends until one of the first two comes, or the fiber is cancelled. Calls `on_hangup` for each SIGHUP.
Result<void> wait_for_stop_signal(Loop& loop, const std::function<void()>& on_hangup);

}  // namespace restante::real
