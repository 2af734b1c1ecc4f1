#pragma once

#include "scenarios/harness/script.h"

namespace restante::simulator {

// From `time` on, chance takes another course, and any fault may strike.
void reschedule(scenarios::Script& script, std::uint64_t time, std::uint64_t schedule);

// With fewer steps and another schedule, in which the failure of `script` has a chance to come again. It must
// have a step.
// `letter` is the one in the verdict, or 0.
scenarios::Script draw_variation(const scenarios::Script& script, std::uint64_t letter, Random& random);

}  // namespace restante::simulator
