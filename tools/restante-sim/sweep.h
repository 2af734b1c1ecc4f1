#pragma once

#include <vector>

#include "tools/restante-sim/run.h"

namespace restante::simulator {

struct SweepOptions {
  std::vector<const scenarios::Scenario*> scenarios;
  std::uint64_t first_seed = 0;
  unsigned seconds = 0;
  unsigned cpu_seconds = 0;
  std::uint64_t runs = 0;  // It goes on until all three are reached.
  unsigned jobs = 1;
  std::string ignored_site;
  bool require_probes = false;
};

// Runs seed after seed of each scenario until the time is up or one fails. Returns whether all is well.
Result<bool> sweep(const std::string& program, const SweepOptions& options);

}  // namespace restante::simulator
