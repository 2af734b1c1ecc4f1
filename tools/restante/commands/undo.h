#pragma once

#include <string>

#include "tools/restante/commands/api_client.h"

// The commands "undo", "erase", "history" and "trace". Each takes the arguments of its operation in the admin
// API, and returns the exit status.
namespace restante::program {

int run_undo(const Settings& settings, const Json& arguments, bool is_dry_run, bool as_json);
int run_erase(const Settings& settings, const Json& arguments, bool is_sure, bool as_json);
int show_history(const Settings& settings, const Json& arguments, bool as_json);
int show_trace(const Settings& settings, const Json& arguments, bool as_json);

}  // namespace restante::program
