#pragma once

#include <CLI/CLI.hpp>

#include "tools/restante/commands/sieve.h"

namespace restante::program {

// The command "sieve".
class SieveCommands : Pinned {
 public:
  explicit SieveCommands(CLI::App& app);

  bool is_chosen() const { return sieve_->parsed(); }
  bool needs_no_store() const { return testing_->parsed() && arguments_.name.empty(); }
  int run(const Settings& settings);

 private:
  CLI::App* sieve_;
  CLI::App* testing_;
  SieveArguments arguments_;
};

}  // namespace restante::program
