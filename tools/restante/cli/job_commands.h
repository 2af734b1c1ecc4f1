#pragma once

#include <CLI/CLI.hpp>

#include "tools/restante/commands/jobs.h"

namespace restante::program {

class JobCommands : Pinned {
 public:
  explicit JobCommands(CLI::App& app);

  bool is_chosen() const { return job_->parsed(); }
  int run(const Settings& settings);

 private:
  CLI::App* job_;
  JobArguments arguments_;
};

}  // namespace restante::program
