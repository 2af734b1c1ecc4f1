#pragma once

#include <CLI/CLI.hpp>

#include <string>
#include <vector>

#include "tools/restante/settings.h"

namespace restante::program {

// The commands "session", "cluster" and "api".
class AdminCommands : Pinned {
 public:
  explicit AdminCommands(CLI::App& app);

  std::optional<int> run_without_store() const;
  std::optional<int> run(const Settings& settings) const;

 private:
  CLI::App* session_;
  CLI::App* cluster_;
  CLI::App* api_;
  std::string name_;
  std::vector<std::string> arguments_;
  bool as_json_ = false;
};

}  // namespace restante::program
