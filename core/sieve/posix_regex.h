#pragma once

#include <string>
#include <string_view>

namespace restante::sieve {

// Dovecot's scripts are written for the regcomp() of the GNU library. Where RE2 would read an extended
// expression otherwise, this spells it out. What is malformed stays so.
std::string in_re2_syntax(std::string_view pattern, bool ignores_case);

}  // namespace restante::sieve
