#pragma once

#include "tools/restante-sim/run_pool.h"

namespace restante::simulator {

// Cuts the steps and faults of a failing run down for as long as it fails in the same way, or until the time
// is up. The result has a script. Errc::invalid if the run does not fail.
Result<RunPool::Finished> shrink(RunPool& pool, const Run& failing, unsigned seconds);

// The script's own schedule, and `schedules` - 1 others, until one fails: which one finds a bug shifts with
// the code.
Result<std::optional<RunPool::Finished>> try_schedules(RunPool& pool, const Run& run,
                                                       std::uint64_t schedules);

}  // namespace restante::simulator
