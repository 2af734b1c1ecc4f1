#pragma once

#include <CLI/CLI.hpp>

#include "tools/restante/commands/system.h"

namespace restante::program {

// The command "system", and the flag --system-pool.
class SystemCommands : Pinned {
 public:
  explicit SystemCommands(CLI::App& app);

  // For every command, once the store is chosen.
  Result<void> apply_pool_flag(Settings& settings) const;
  bool is_chosen() const { return system_->parsed(); }
  int run(const Settings& settings);

 private:
  CLI::App* system_;
  std::string pool_;
  SystemArguments arguments_;
};

}  // namespace restante::program
