#pragma once

#include <CLI/CLI.hpp>

#include <optional>
#include <string>

#include "tools/restante/commands/api_client.h"

namespace restante::program {

// The commands "undo", "erase", "history" and "trace". Their options are the arguments of the admin API.
class UndoCommands : Pinned {
 public:
  explicit UndoCommands(CLI::App& app);

  std::optional<int> run(const Settings& settings) const;  // None unless one of them is chosen.

 private:
  template <class Value>
  CLI::Option* add_argument(CLI::App& command, const std::string& option, const std::string& help);
  CLI::Option* add_switch(CLI::App& command, const std::string& option, const std::string& help);

  CLI::App* undoing_;
  CLI::App* erasing_;
  CLI::App* listing_;
  CLI::App* tracing_;
  Json arguments_ = Json::object();
  bool is_dry_run_ = false;
  bool is_sure_ = false;
  bool as_json_ = false;
};

}  // namespace restante::program
