#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/restante/config/settings.h"

namespace restante::program {

struct LearningArguments {
  std::string command;
  std::optional<std::string> name;
  std::vector<std::string> ids;
  bool only_dead = false;
  bool as_json = false;
};

int run_learning_command(const Settings& settings, const LearningArguments& given);

}  // namespace restante::program
