#pragma once

#include <CLI/CLI.hpp>

#include <optional>
#include <string>

#include "tools/restante/settings.h"

namespace restante::program {

// The command "learning".
class LearningCommands : Pinned {
 public:
  explicit LearningCommands(CLI::App& app);

  bool is_chosen() const { return learning_->parsed(); }
  int run(const Settings& settings) const;

 private:
  CLI::App* learning_;
  std::optional<std::string> name_;
  std::vector<std::string> ids_;
  bool only_dead_ = false;
  bool as_json_ = false;
};

}  // namespace restante::program
