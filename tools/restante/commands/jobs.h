#pragma once

#include <optional>
#include <string>

#include "tools/restante/config/settings.h"

namespace restante::program {

// What the arguments of "job" say.
struct JobArguments {
  std::string command;
  std::string id;
  std::string kind;
  std::string user;
  bool is_for_all = false;
  bool repairs = false;
  bool skips_idle = false;
  std::string mailbox;
  std::optional<std::uint32_t> older_than_days;
  std::string text;
  std::string key;
  std::string state;
  bool detaches = false;
  bool as_json = false;
};

// Returns the exit status.
int run_job_command(const Settings& settings, const JobArguments& arguments);

}  // namespace restante::program
