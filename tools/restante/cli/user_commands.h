#pragma once

#include <CLI/CLI.hpp>

#include "tools/restante/commands/user.h"

namespace restante::program {

// The command "user".
class UserCommands : Pinned {
 public:
  explicit UserCommands(CLI::App& app);

  bool is_chosen() const { return user_->parsed(); }
  int run(const Settings& settings) const;

 private:
  CLI::App* add_command(CLI::App& under, const std::string& name, const std::string& help);
  int run_on_app_passwords(const Settings& settings, const std::string& command) const;

  CLI::App* user_;
  std::string name_;
  std::string other_;  // A new name, or a label.
  QuotaChange quota_;
  bool is_sure_ = false;
  bool as_json_ = false;
};

}  // namespace restante::program
