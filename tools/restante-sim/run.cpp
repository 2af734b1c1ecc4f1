#include "tools/restante-sim/run.h"

#include <fstream>

#include "faults/control.h"
#include "scenarios/harness/play.h"

namespace restante::simulator {

scenarios::Script script_of(const Run& run) {
  if (run.script) return *run.script;
  const scenarios::Scenario& scenario = *run.scenario;
  if (scenario.draw != nullptr) return scenario.draw(scenario.backend, run.seed);
  return {.scenario = std::string(scenario.name), .seed = run.seed};
}

Execution::Execution(const Run& run, const sim::Trace::Reader& reader)
    : script_(script_of(run)), world_(options_for(run, reader)) {}

sim::RunOptions Execution::options_for(const Run& run, const sim::Trace::Reader& reader) {
  sim::RunOptions options{script_.seed, run.ignored_site, reader, script_.itinerary()};
  if (reader) options.narrate = std::bind_front(&scenarios::Narrator::narrate, &narrator_);
  return options;
}

Outcome Execution::run() {
  const Result<void> result = world_.run([this](sim::Process& director) {
    const scenarios::Scenario* scenario = scenarios::find_scenario(script_.scenario);
    return scenario != nullptr ? scenario->direct(scenario->backend, director)
                               : simulate(script_, director, played_);
  });
  return outcome_so_far(result ? std::nullopt : std::optional(result.error().message));
}

Outcome Execution::outcome_so_far(std::optional<std::string> failure) {
  Outcome outcome{.failure = std::move(failure),
                  .trace = world_.trace().hash(),
                  .tally = world_.tally(),
                  .steps = played_.counts};
  if (outcome.failure) outcome.pinned = pinned().text();
  for (const std::string& site : world_.sites().syncs()) outcome.sites[site] = "sync";
  for (const std::string& site : world_.sites().guards()) outcome.sites[site] = "guard";
  for (const auto& [name, count] : faults::counts()) {
    if (count > 0) outcome.reached.insert(name);
  }
  return outcome;
}

scenarios::Script Execution::pinned() const {
  scenarios::Script script = script_;
  script.steps.assign(played_.steps.begin(), played_.steps.end());
  script.add(world_.itinerary());
  return script;
}

void print_failure(const std::string& program, const Run& run, const std::string& failure) {
  fmt::print("{0} seed {1}: {2}\nreplay: {3} run {0} --seed {1}{4}\n", run.scenario->name, run.seed, failure,
             program, ignore_flag(run));
}

std::string ignore_flag(const Run& run) {
  return run.ignored_site.empty() ? "" : " --ignore " + run.ignored_site;
}

Result<void> write_file(const std::string& path, std::string_view text) {
  if (!(std::ofstream(path) << text << std::flush))
    return fail(Errc::io, fmt::format("cannot write {}: {}", path, std::generic_category().message(errno)));
  return {};
}

}  // namespace restante::simulator
