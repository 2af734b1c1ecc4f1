#pragma once

#include "scenarios/harness/deployment.h"
#include "sim/process.h"

namespace restante::scenarios {

// Adds the users, whose names begin with `prefix`, and takes the steps. Then the faults end, repair runs, and
// all is judged. Any failure is a broken promise.
Result<void> play(const Script& script, Deployment& deployment, const std::string& prefix);

// The same on simulated hosts.
Result<void> simulate(const Script& script, sim::Process& director);

}  // namespace restante::scenarios
