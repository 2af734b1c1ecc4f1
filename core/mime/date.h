#pragma once

#include <optional>
#include <string_view>

#include "core/wire/dates.h"

namespace restante::mime {

// The value of a Date field: all that RFC 5322 has a reader accept, and the orders of asctime() and ISO 8601.
// A missing time is midnight, and a missing or unknown zone is UTC, as in RFC 5256.
std::optional<wire::DateTime> parse_date(std::string_view value);

}  // namespace restante::mime
