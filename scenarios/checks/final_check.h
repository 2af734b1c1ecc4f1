#pragma once

#include "scenarios/harness/script_state.h"

namespace restante::scenarios {

// For a script whose deployment has settled: reads all mail, repairs, audits, reads again, and judges.
Result<void> check_at_rest(const Script& script, ScriptState& shared);

}  // namespace restante::scenarios
