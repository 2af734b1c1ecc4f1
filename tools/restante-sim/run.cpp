#include "tools/restante-sim/run.h"

#include <fstream>

#include "faults/control.h"
#include "scenarios/harness/play.h"

namespace restante::simulator {

Outcome execute(const Run& run, const sim::Trace::Reader& reader) {
  sim::World world({.seed = run.seed, .ignored_site = run.ignored_site, .reader = reader});
  const Result<void> result = world.run([&](sim::Process& director) {
    if (run.script) return simulate(*run.script, director);
    const scenarios::Scenario& scenario = *run.scenario;
    return scenario.draw != nullptr ? simulate(scenario.draw(scenario.backend, run.seed), director)
                                    : scenario.direct(scenario.backend, director);
  });
  Outcome outcome{.trace = world.trace().hash(), .tally = world.tally()};
  if (!result) outcome.failure = result.error().message;
  for (const std::string& site : world.sites().syncs()) outcome.sites[site] = "sync";
  for (const std::string& site : world.sites().guards()) outcome.sites[site] = "guard";
  for (const auto& [name, count] : faults::counts()) {
    if (count > 0) outcome.reached.insert(name);
  }
  return outcome;
}

void print_failure(const std::string& program, const Run& run, const std::string& failure) {
  fmt::print("{0} seed {1}: {2}\nreplay: {3} run {0} --seed {1}{4}\n", run.scenario->name, run.seed, failure,
             program, ignore_flag(run));
}

std::string ignore_flag(const Run& run) {
  return run.ignored_site.empty() ? "" : " --ignore " + run.ignored_site;
}

Result<void> write_file(const std::string& path, std::string_view text) {
  if (!(std::ofstream(path) << text << std::flush)) return fail(Errc::io, "cannot write " + path);
  return {};
}

}  // namespace restante::simulator
