#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/codec/record.h"
#include "scenarios/scenario.h"

namespace restante::simulator {

// All that a run depends on: a scenario or else a script, and a seed.
struct Run {
  const scenarios::Scenario* scenario = nullptr;
  std::uint64_t seed = 0;
  std::string ignored_site;
  std::optional<scenarios::Script> script;
};

struct Outcome {
  static constexpr codec::Format format{"outcome of a run", 1};
  static auto fields(auto& self) {
    return std::tie(self.failure, self.trace, self.tally.object_operations, self.tally.crashes,
                    self.tally.strikes, self.sites, self.reached);
  }

  std::optional<std::string> failure;
  std::uint64_t trace = 0;
  sim::Tally tally;
  std::map<std::string, std::string> sites;  // "sync" or "guard", by place.
  std::set<std::string> reached;             // Probes and fault points.
};

// In this process, which must not have made a run before.
Outcome execute(const Run& run, const sim::Trace::Reader& reader = nullptr);

// For a scenario's run: the cause, and the command that replays it.
void print_failure(const std::string& program, const Run& run, const std::string& failure);
std::string ignore_flag(const Run& run);

Result<void> write_file(const std::string& path, std::string_view text);

}  // namespace restante::simulator
