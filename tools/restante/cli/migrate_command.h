#pragma once

#include <CLI/CLI.hpp>

#include "tools/restante/migrate/command.h"

namespace restante::program {

// The command "migrate".
class MigrateCommand : Pinned {
 public:
  explicit MigrateCommand(CLI::App& app);

  bool is_chosen() const { return command_->parsed(); }
  int run(const Settings& settings) const { return migrate_site(settings, arguments_); }

 private:
  CLI::App* command_;
  MigrateArguments arguments_;
};

}  // namespace restante::program
