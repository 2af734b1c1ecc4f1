#pragma once

#include <string>

namespace restante::program {

// For output with tabs between the columns, and nothing that a terminal would obey.
std::string as_column(std::string text);
// The first line of standard input, which a terminal does not show. Call it before any thread starts.
std::string read_password();
bool is_interactive();
// Asks only on a terminal, and is true elsewhere.
bool confirm(const std::string& question);

}  // namespace restante::program
