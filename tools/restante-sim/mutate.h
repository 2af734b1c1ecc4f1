#pragma once

#include "tools/restante-sim/run_pool.h"

namespace restante::simulator {

// Drops each sync and guard in turn, and looks for up to `seconds` for a seed that then fails. Returns
// whether fewer than 5% survive.
Result<bool> mutate(RunPool& pool, unsigned seconds, const std::string& only);

}  // namespace restante::simulator
