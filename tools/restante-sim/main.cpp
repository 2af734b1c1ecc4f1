#include <CLI/CLI.hpp>
#include <sysexits.h>

#include <random>
#include <thread>

#include "tools/restante-sim/sweep.h"

namespace restante::simulator {
namespace {

constexpr int check_failed = 1;

int complain(const std::string& message) {
  fmt::print(stderr, "restante-sim: {}\n", message);
  return EX_USAGE;
}

int list_scenarios() {
  for (const scenarios::Scenario& scenario : scenarios::all_scenarios()) {
    fmt::print("{:<20} {}\n", scenario.name, scenario.promise);
  }
  return EX_OK;
}

void print_event(Duration time, std::string_view who, std::string_view what) {
  fmt::print("{:>6}.{:06} {:<16} {}\n", time / 1s, (time % 1s).count(), who, what);
}

int run_one(const std::string& program, const Run& run, bool show_trace, bool show_sites) {
  const Outcome outcome = execute(run, show_trace ? print_event : sim::Trace::Reader());
  if (!run.ignored_site.empty() && !outcome.sites.contains(run.ignored_site)) {
    return complain("this run meets no sync or guard at " + run.ignored_site + "; --sites lists them");
  }
  if (show_sites) {
    for (const auto& [site, kind] : outcome.sites) fmt::print("{} {}\n", kind, site);
  }
  if (outcome.failure) print_failure(program, run, *outcome.failure);
  fmt::print("{} trace={:016x}\n", outcome.failure ? "FAILED" : "ok", outcome.trace);
  return outcome.failure ? check_failed : EX_OK;
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Runs Restante in a seeded simulation of crashes, power cuts and rival writers.",
               "restante-sim");
  app.require_subcommand(1);
  CLI::App* listing = app.add_subcommand("list", "Print the scenarios");
  CLI::App* running = app.add_subcommand("run", "Run one seed of a scenario");
  CLI::App* sweeping = app.add_subcommand("sweep", "Run seeds until the time is up or one fails");

  std::string name;
  Run run;
  bool show_trace = false;
  bool show_sites = false;
  running->add_option("scenario", name)->required();
  running->add_option("--seed", run.seed)->required()->check(CLI::NonNegativeNumber);
  running->add_flag("--trace", show_trace, "Print every event");
  running->add_flag("--sites", show_sites, "Print the syncs and guards that the run met");

  SweepOptions options{.first_seed = std::random_device()(),
                       .jobs = std::max(std::thread::hardware_concurrency(), 1U)};
  sweeping->add_option("scenario", name, "All of them by default");
  sweeping->add_option("--seconds", options.seconds)->required();
  sweeping->add_option("--first-seed", options.first_seed, "A random one by default");
  sweeping->add_option("--jobs", options.jobs, "One for each core by default")->check(CLI::Range(1, 1024));
  sweeping->add_flag("--require-probes", options.require_probes, "Fail unless every probe is reached");
  for (CLI::App* command : {running, sweeping}) {
    command->add_option("--ignore", run.ignored_site, "Plant a bug: drop this sync or guard")
        ->type_name("SITE");
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EX_OK : EX_USAGE;
  }
  if (listing->parsed()) return list_scenarios();
  run.scenario = scenarios::find_scenario(name);
  if (run.scenario == nullptr && (running->parsed() || !name.empty())) {
    return complain(fmt::format("there is no scenario {:?}; 'restante-sim list' names them", name));
  }
  if (running->parsed()) return run_one(*argv, run, show_trace, show_sites);

  for (const scenarios::Scenario& scenario : scenarios::all_scenarios()) {
    if (name.empty() || name == scenario.name) options.scenarios.push_back(&scenario);
  }
  options.ignored_site = run.ignored_site;
  const Result<bool> ok = sweep(*argv, options);
  if (!ok) return complain(ok.error().message);
  return *ok ? EX_OK : check_failed;
}

}  // namespace
}  // namespace restante::simulator

// NOLINTNEXTLINE(bugprone-exception-escape): only a failed allocation or a closed output throws.
int main(int argc, char** argv) {
  // A run that breaks an invariant aborts, and its last events are the ones that matter.
  (void)std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return restante::simulator::run_command_line(argc, argv);
}
