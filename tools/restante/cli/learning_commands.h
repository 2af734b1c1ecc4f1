#pragma once

#include <CLI/CLI.hpp>

#include "tools/restante/commands/learning.h"

namespace restante::program {

// The command "learning".
class LearningCommands : Pinned {
 public:
  explicit LearningCommands(CLI::App& app);

  bool is_chosen() const { return learning_->parsed(); }
  int run(const Settings& settings);

 private:
  CLI::App* learning_;
  LearningArguments arguments_;
};

}  // namespace restante::program
