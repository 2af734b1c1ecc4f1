#pragma once

#include <string>
#include <string_view>

namespace restante::wire {

// As an atom, a quoted string or a literal, whichever is the simplest that keeps it text.
std::string imap_astring(std::string_view text);

// For LIST: "*" matches anything, "%" anything but the separator.
bool matches_list_pattern(std::string_view name, std::string_view pattern, char separator);

}  // namespace restante::wire
