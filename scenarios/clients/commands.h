#pragma once

#include "scenarios/harness/script_state.h"

namespace restante::scenarios {

// Takes a step that is a command. Errors are as for Client::take().
Result<void> take_command(ScriptState& shared, Step& step, std::string_view client);

bool is_left_by_crashes(std::string_view kind);  // Of a finding.

// Takes a scrub or sweep step. Returns how many findings there were; one that only damage can cause is a
// violation. If all `was_calm`, so is one that only a crash can cause.
Result<std::uint64_t> maintain(Deployment& deployment, const Step& step, bool was_calm = false);

}  // namespace restante::scenarios
