#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/restante/config/settings.h"

namespace restante::program {

struct AdminArguments {
  std::string command;
  std::string name;
  std::vector<std::string> words;
  bool as_json = false;
};

// The commands under "session" and "cluster".
int run_admin_command(const Settings& settings, const AdminArguments& given);

// The command "api".
int list_operations();
int call_operation(const Settings& settings, const std::string& name, const std::vector<std::string>& words);

}  // namespace restante::program
