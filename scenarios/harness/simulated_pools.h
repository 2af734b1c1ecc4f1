#pragma once

#include "core/placement/place.h"
#include "sim/process.h"

namespace restante::scenarios {

struct PoolSetup {
  bool has_system_pool = false;
  // One write in so many times out, and lands a while later. The cluster's own timeouts take too long for
  // that to happen often within a short run.
  std::uint64_t late_write_odds = 0;
};

// A process's handles on the simulated cluster, where the system pool is a corner of the index pool that only
// its own handle sees.
placement::Pools open_pools(sim::Process& process, const PoolSetup& setup);

// For looking behind those handles.
ObjectId in_system_pool(ObjectId object);

}  // namespace restante::scenarios
