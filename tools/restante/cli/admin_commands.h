#pragma once

#include <CLI/CLI.hpp>

#include "tools/restante/cli/undo_commands.h"
#include "tools/restante/commands/admin.h"

namespace restante::program {

// The commands "session", "cluster" and "api".
class AdminCommands : Pinned {
 public:
  explicit AdminCommands(CLI::App& app);

  std::optional<int> run_without_store() const;
  std::optional<int> run(const Settings& settings);

 private:
  CLI::App* session_;
  CLI::App* cluster_;
  CLI::App* api_;
  UndoCommands undo_commands_;
  AdminArguments arguments_;
};

}  // namespace restante::program
