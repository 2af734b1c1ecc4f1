#pragma once

#include <string>
#include <string_view>

#include "core/wire/dates.h"
#include "io/result.h"

namespace restante::wire {

// "2024-02-04T08:05:00Z".
std::string rfc3339(WallTime time);
// The zone is required, so that the time means the same on every machine. Errc::invalid, with examples.
Result<DateTime> parse_rfc3339(std::string_view text);

}  // namespace restante::wire
