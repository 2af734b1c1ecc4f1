#pragma once

#include <string>

#include "tools/restante/settings.h"

// Each command returns the program's exit status, from <sysexits.h>.
namespace restante::program {

int serve(const Settings& settings);
int add_user(const Settings& settings, const std::string& name);
int list_users(const Settings& settings, bool as_json);
int deliver(const Settings& settings, const std::string& name);

int run_command_line(int argc, char** argv);

// Prints the error, and returns `status`, or else the one that fits it.
int complain(const Error& error, int status);
int exit_status(const Result<void>& result);

}  // namespace restante::program
