#include "tools/restante-sim/commands.h"

#include <fstream>
#include <sstream>

#include "tools/restante-sim/enumerate.h"
#include "tools/restante-sim/mutate.h"
#include "tools/restante-sim/shrink.h"
#include "tools/restante-sim/timeline.h"

namespace restante::simulator {
namespace {

constexpr unsigned usual_seconds = 60;

Result<const scenarios::Scenario*> scenario_named(const std::string& name) {
  if (const scenarios::Scenario* scenario = scenarios::find_scenario(name)) return scenario;
  return fail(Errc::invalid, fmt::format("there is no scenario {:?}; 'restante-sim list' names them", name));
}

Result<scenarios::Script> read_script(const std::string& path) {
  const std::ifstream file(path);
  std::ostringstream text;
  if (!file) return fail(Errc::not_found, "cannot read " + path);
  text << file.rdbuf();
  Result<scenarios::Script> script = scenarios::Script::parse(text.str());
  return script ? script : fail(path, script.error());
}

Result<void> save_failure(const Arguments& arguments, const RunPool::Finished& failed,
                          const std::string& path) {
  const std::string& failure = failed.outcome.failure.value();
  const scenarios::Script& script = failed.run.script.value();
  TRY(write_file(path,
                 fmt::format("# {}\n{}", failure.substr(0, failure.find_first_of("\r\n")), script.text())));
  fmt::print("{} steps: {}\nreplay: {} replay {}{}\n", script.steps.size(), failure, arguments.program, path,
             ignore_flag(failed.run));
  return {};
}

// In this process, where a debugger can follow.
Result<bool> show(const Arguments& arguments, const Run& run, const std::string& title) {
  Timeline timeline;
  const auto watch = [&](Duration time, std::string_view who, std::string_view what) {
    if (arguments.show_trace)
      fmt::print("{:>6}.{:06} {:<16} {}\n", time / 1s, (time % 1s).count(), who, what);
    if (!arguments.html.empty()) timeline.add(time, who, what);
  };
  const Outcome outcome = execute(run, watch);
  if (!run.ignored_site.empty() && !outcome.sites.contains(run.ignored_site)) {
    return fail(Errc::invalid,
                "this run meets no sync or guard at " + run.ignored_site + "; --sites lists them");
  }
  if (!arguments.html.empty()) TRY(write_file(arguments.html, timeline.html(title, outcome.failure)));
  for (const auto& [site, kind] : outcome.sites) {
    if (arguments.show_sites) fmt::print("{} {}\n", kind, site);
  }
  if (outcome.failure && run.script) fmt::print("{}: {}\n", title, *outcome.failure);
  if (outcome.failure && !run.script) print_failure(arguments.program, run, *outcome.failure);
  fmt::print("{} trace={:016x}\n", outcome.failure ? "FAILED" : "ok", outcome.trace);
  return !outcome.failure;
}

unsigned seconds_of(const Arguments& arguments) {
  return arguments.sweep.seconds > 0 ? arguments.sweep.seconds : usual_seconds;
}

}  // namespace

Result<bool> list_command(const Arguments&) {
  for (const scenarios::Scenario& scenario : scenarios::all_scenarios())
    fmt::print("{:<22} {}\n", scenario.name, scenario.promise);
  return true;
}

Result<bool> run_command(const Arguments& arguments) {
  const scenarios::Scenario* scenario = TRY(scenario_named(arguments.scenario));
  return show(arguments, {scenario, arguments.seed, arguments.ignored_site},
              fmt::format("{} seed {}", scenario->name, arguments.seed));
}

Result<bool> sweep_command(const Arguments& arguments) {
  SweepOptions options = arguments.sweep;
  options.ignored_site = arguments.ignored_site;
  if (!arguments.scenario.empty()) options.scenarios.push_back(TRY(scenario_named(arguments.scenario)));
  for (const scenarios::Scenario& scenario : scenarios::all_scenarios()) {
    if (arguments.scenario.empty()) options.scenarios.push_back(&scenario);
  }
  return sweep(arguments.program, options);
}

Result<bool> shrink_command(const Arguments& arguments) {
  const scenarios::Scenario& scenario = *TRY(scenario_named(arguments.scenario));
  if (scenario.draw == nullptr)
    return fail(Errc::invalid, arguments.scenario + " has no script to shrink; its runs are short");
  RunPool pool(arguments.sweep.jobs);
  const Run run{.seed = arguments.seed,
                .ignored_site = arguments.ignored_site,
                .script = scenario.draw(scenario.backend, arguments.seed)};
  const std::string path =
      arguments.file.empty() ? fmt::format("{}-{}.script", scenario.name, run.seed) : arguments.file;
  TRY(save_failure(arguments, TRY(shrink(pool, run, seconds_of(arguments))), path));
  return true;
}

Result<bool> replay_command(const Arguments& arguments) {
  Run run{.ignored_site = arguments.ignored_site};
  run.seed = run.script.emplace(TRY(read_script(arguments.file))).seed;
  RunPool pool(arguments.sweep.jobs);
  if (const auto failed = TRY(try_schedules(pool, run, arguments.schedules, has_failed))) run = failed->run;
  return show(arguments, run, fmt::format("{} with schedule {}", arguments.file, run.seed));
}

Result<bool> enumerate_command(const Arguments& arguments) {
  RunPool pool(arguments.sweep.jobs);
  std::uint64_t runs = 0;
  const auto failed = TRY(enumerate_crashes(pool, arguments.in_recovery, arguments.ignored_site, runs));
  if (failed) TRY(save_failure(arguments, *failed, arguments.file.empty() ? "crash.script" : arguments.file));
  fmt::print("{} runs={}\n", failed ? "FAILED" : "ok", runs);
  return !failed;
}

Result<bool> mutate_command(const Arguments& arguments) {
  RunPool pool(arguments.sweep.jobs);
  return mutate(pool, seconds_of(arguments), arguments.only);
}

}  // namespace restante::simulator
