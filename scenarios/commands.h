#pragma once

#include "scenarios/cast.h"

namespace restante::scenarios {

// Takes a step that is a command. Errors are as for Client::take().
Result<void> take_command(Cast& cast, const Step& step);

// Takes a scrub or sweep step. Returns how many findings there were; one that only damage can cause is a
// violation.
Result<std::uint64_t> maintain(Stage& stage, const Step& step);

}  // namespace restante::scenarios
