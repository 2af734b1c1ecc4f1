#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/restante/config/settings.h"

namespace restante::program {

struct SieveArguments {
  std::string command;
  std::string name;
  std::string script;  // Its name, or for a test its file.
  bool activates = false;
  bool activates_none = false;
  std::optional<std::string> sender;
  std::string recipient;
  std::vector<std::string> messages;
  bool as_json = false;
};

int sieve_status(const Result<void>& result);  // Like exit_status(), but a script is data.
int manage_scripts(const Settings& settings, const SieveArguments& given);
int test_sieve(const Settings& settings, const SieveArguments& given);

}  // namespace restante::program
