#pragma once

#include <cstdint>
#include <string>

#include "tools/restante/config/settings.h"

namespace restante::program {

// What the arguments of "system" say.
struct SystemArguments {
  std::string command;
  bool waits = false;
  std::uint32_t stale_seconds = 180;
  bool copies_only = false;
  bool is_source_only = false;
  std::uint32_t grace_seconds = 7 * 24 * 3600;
  bool as_json = false;
};

// Returns the exit status.
int run_system_command(const Settings& settings, const SystemArguments& arguments);

}  // namespace restante::program
