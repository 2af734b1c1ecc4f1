#pragma once

#include <CLI/CLI.hpp>

#include <cstdint>
#include <string>

#include "core/jobs/submissions/envelope.h"
#include "tools/restante/settings.h"

namespace restante::program {

// The command "submission".
class SubmissionCommands : Pinned {
 public:
  explicit SubmissionCommands(CLI::App& app);

  bool is_chosen() const { return submission_->parsed(); }
  int run(const Settings& settings) const;

 private:
  int add(const Settings& settings) const;
  int list(const Settings& settings) const;
  int show(const Settings& settings) const;
  int cancel(const Settings& settings) const;

  CLI::App* submission_;
  std::string name_;
  std::string id_;
  jobs::submissions::Envelope envelope_;
  std::optional<std::string> hold_until_;
  std::uint32_t hold_seconds_ = 0;
  bool as_json_ = false;
};

}  // namespace restante::program
