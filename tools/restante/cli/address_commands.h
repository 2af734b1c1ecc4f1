#pragma once

#include <CLI/CLI.hpp>

#include "tools/restante/config/settings.h"

namespace restante::program {

// The commands "domain" and "alias".
class AddressCommands : Pinned {
 public:
  explicit AddressCommands(CLI::App& app);

  bool is_chosen() const { return domain_->parsed() || alias_->parsed(); }
  int run(const Settings& settings) const;

 private:
  int run_on_domains(const Settings& settings, const std::string& command) const;
  int run_on_aliases(const Settings& settings, const std::string& command) const;

  CLI::App* domain_;
  CLI::App* alias_;
  std::string name_;
  std::vector<std::string> targets_;
  std::optional<std::uint64_t> quota_bytes_;
  std::optional<std::uint64_t> quota_messages_;
  std::optional<bool> is_default_;
  bool as_json_ = false;
};

}  // namespace restante::program
