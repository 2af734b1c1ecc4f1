#pragma once

#include "tools/restante-sim/sweep.h"

namespace restante::simulator {

struct Arguments {
  std::string program;
  std::string scenario;
  std::string file;
  std::uint64_t seed = 0;
  std::uint64_t schedules = 20;
  std::string ignored_site;
  std::string only;
  std::string html;
  std::optional<std::uint64_t> life;  // Of this letter, or with 0 of the one that the verdict names.
  bool show_trace = false;
  bool show_sites = false;
  bool in_recovery = false;
  SweepOptions sweep;
};

// Each returns whether all checks passed. An error is the user's.
Result<bool> list_command(const Arguments& arguments);
Result<bool> run_command(const Arguments& arguments);
Result<bool> sweep_command(const Arguments& arguments);
Result<bool> shrink_command(const Arguments& arguments);
Result<bool> replay_command(const Arguments& arguments);
Result<bool> enumerate_command(const Arguments& arguments);
Result<bool> mutate_command(const Arguments& arguments);

}  // namespace restante::simulator
