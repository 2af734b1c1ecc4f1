#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/codec/record.h"
#include "scenarios/harness/play.h"
#include "scenarios/scenario.h"
#include "scenarios/story/narrator.h"

namespace restante::simulator {

// All that a run depends on: a scenario and a seed, or else a script.
struct Run {
  const scenarios::Scenario* scenario = nullptr;
  std::uint64_t seed = 0;
  std::string ignored_site;
  std::optional<scenarios::Script> script;
};

struct Outcome {
  static constexpr codec::Format format{"outcome of a run", 1};
  static auto fields(auto& self) {
    return std::tie(self.failure, self.pinned, self.trace, self.tally.object_operations, self.tally.crashes,
                    self.tally.strikes, self.steps, self.sites, self.reached);
  }

  std::optional<std::string> failure;
  std::string pinned;  // After a failure: see Execution::pinned().
  std::uint64_t trace = 0;
  sim::Tally tally;
  scenarios::StepCounts steps;
  std::map<std::string, std::string> sites;  // "sync" or "guard", by place.
  std::set<std::string> reached;             // Probes and fault points.
};

scenarios::Script script_of(const Run& run);

// A run in this process, which must not have made one before.
class Execution : Pinned {
 public:
  explicit Execution(const Run& run, const sim::Trace::Reader& reader = nullptr);

  Outcome run();
  Outcome outcome_so_far(std::optional<std::string> failure);
  scenarios::Script pinned()
      const;  // With the time of each step and fault so far, so that it goes the same way.

 private:
  sim::RunOptions options_for(const Run& run, const sim::Trace::Reader& reader);

  scenarios::Script script_;
  scenarios::Narrator narrator_;
  scenarios::Played played_;
  sim::World world_;
};

// For a scenario's run: the cause, and the command that replays it.
void print_failure(const std::string& program, const Run& run, const std::string& failure);
std::string ignore_flag(const Run& run);

Result<void> write_file(const std::string& path, std::string_view text);

}  // namespace restante::simulator
