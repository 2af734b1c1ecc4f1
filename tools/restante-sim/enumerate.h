#pragma once

#include "tools/restante-sim/run_pool.h"

namespace restante::simulator {

// Crashes each short workload at every one of its steps, on both stores. With `in_recovery` it then crashes
// the restart and the scrub at every one of theirs. Last, it holds up each of some operations at every step
// while each of the others runs. Returns the first run that fails.
Result<std::optional<RunPool::Finished>> enumerate_crashes(RunPool& pool, bool in_recovery,
                                                           const std::string& ignored_site,
                                                           std::uint64_t& runs);

}  // namespace restante::simulator
