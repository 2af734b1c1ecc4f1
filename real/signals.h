#pragma once

#include "real/loop.h"

namespace restante::real {

// Keeps SIGTERM and SIGINT for wait_for_stop_signal(). Threads inherit this, so call it before any starts.
void block_stop_signals();

// Suspends until one of them comes, or the fiber is cancelled.
Result<void> wait_for_stop_signal(Loop& loop);

}  // namespace restante::real
