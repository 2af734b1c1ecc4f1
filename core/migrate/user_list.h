#pragma once

#include <functional>
#include <string>

#include "io/result.h"

namespace restante::migrate {

// The names in a list as people save one: a name on each line, or a table from a spreadsheet, in UTF-8 or in
// UTF-16 with a byte order mark. Errc::invalid, with the line, where it cannot tell which word is the name.
Result<void> parse_user_list(std::string_view file,
                             const std::function<Result<void>(std::string name)>& visit);

}  // namespace restante::migrate
