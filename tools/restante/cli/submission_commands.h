#pragma once

#include <CLI/CLI.hpp>

#include "tools/restante/commands/submissions.h"

namespace restante::program {

// The command "submission".
class SubmissionCommands : Pinned {
 public:
  explicit SubmissionCommands(CLI::App& app);

  bool is_chosen() const { return submission_->parsed(); }
  int run(const Settings& settings);

 private:
  CLI::App* submission_;
  SubmissionArguments arguments_;
};

}  // namespace restante::program
