#pragma once

#include <string>
#include <string_view>

#include "io/clock.h"
#include "io/result.h"

namespace restante::admin {

// Takes a time, a date in UTC, or how long before `now`, such as "90m". Its error names the argument `name`.
Result<WallTime> parse_moment(std::string_view name, std::string_view given, WallTime now);
std::string exact_time(WallTime time);  // With the fraction of its second, which parse_moment() keeps.

}  // namespace restante::admin
