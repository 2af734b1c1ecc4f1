#include "tools/restante-sim/run.h"

#include "faults/control.h"

namespace restante::simulator {

Outcome execute(const Run& run, const sim::Trace::Reader& reader) {
  sim::World world({.seed = run.seed, .ignored_site = run.ignored_site, .reader = reader});
  const Result<void> result = world.run(run.scenario->direct);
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
  fmt::print("{} seed {}: {}\nreplay: {} run {} --seed {}{}\n", run.scenario->name, run.seed, failure,
             program, run.scenario->name, run.seed,
             run.ignored_site.empty() ? "" : " --ignore " + run.ignored_site);
}

}  // namespace restante::simulator
