#include "tools/restante-sim/commands.h"

#include <fstream>
#include <sstream>

#include "tools/restante-sim/enumerate.h"
#include "tools/restante-sim/mutate.h"
#include "tools/restante-sim/shrink.h"
#include "tools/restante-sim/timeline.h"

namespace restante::simulator {
namespace {

constexpr unsigned seconds_to_shrink = 30;
constexpr unsigned seconds_for_a_site = 120;

Result<const scenarios::Scenario*> scenario_named(const std::string& name) {
  if (const scenarios::Scenario* scenario = scenarios::find_scenario(name)) return scenario;
  return fail(Errc::invalid, fmt::format("there is no scenario {:?}; 'restante-sim list' names them", name));
}

Result<scenarios::Script> read_script(const std::string& path) {
  const std::ifstream file(path);
  std::ostringstream text;
  errno = file ? 0 : errno;
  text << file.rdbuf();
  if (errno != 0)
    return fail(Errc::not_found,
                fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  Result<scenarios::Script> script = scenarios::Script::parse(text.str());
  if (!script) return fail(path, script.error());
  if (!script->scenario.empty() && TRY(scenario_named(script->scenario))->direct == nullptr)
    return fail(Errc::invalid,
                fmt::format("{}: {} has no director, so its script must have its settings and steps", path,
                            script->scenario));
  return script;
}

Result<void> save_failure(const Arguments& arguments, const RunPool::Finished& failed,
                          const std::string& path) {
  const std::string& failure = failed.outcome.failure.value();
  const scenarios::Script& script = failed.run.script.value();
  TRY(write_file(path,
                 fmt::format("# {}\n{}", failure.substr(0, failure.find_first_of("\r\n")), script.text())));
  fmt::print("{} steps: {}\nreplay: {} replay {}{}\n", script.length(), failure, arguments.program, path,
             ignore_flag(failed.run));
  return {};
}

Result<void> print_life(const scenarios::Story& story, std::uint64_t number, const Outcome& outcome) {
  const std::string letter =
      number != 0 ? fmt::format("letter {}", number) : scenarios::letter_in(outcome.failure.value_or(""));
  if (letter.empty()) return fail(Errc::invalid, "no verdict names a letter, so --life needs its number");
  if (!std::ranges::any_of(story.life_of(letter), std::identity()))
    return fail(Errc::invalid, "this run has no " + letter);
  fmt::print("{}", life_of(story, letter));
  return {};
}

// In this process, where a debugger can follow.
Result<bool> show(const Arguments& arguments, const Run& run, const std::string& title) {
  scenarios::Story story([&](const scenarios::Story::Event& event) {
    if (arguments.show_trace) fmt::print("{}\n", event.text());
  });
  const bool tells = arguments.show_trace || arguments.life || !arguments.html.empty();
  Execution execution(run,
                      tells ? sim::Trace::Reader(std::bind_front(&scenarios::Story::hear, &story)) : nullptr);
  const Outcome outcome = execution.run();
  if (!run.script && !arguments.file.empty()) TRY(write_file(arguments.file, execution.pinned().text()));
  if (!run.ignored_site.empty() && !outcome.sites.contains(run.ignored_site)) {
    return fail(Errc::invalid,
                "this run meets no sync or guard at " + run.ignored_site + "; --sites lists them");
  }
  if (!arguments.html.empty()) TRY(write_file(arguments.html, timeline_of(story, title, outcome.failure)));
  const Result<void> told = arguments.life ? print_life(story, *arguments.life, outcome) : Result<void>();
  for (const auto& [site, kind] : outcome.sites) {
    if (arguments.show_sites) fmt::print("{} {}\n", kind, site);
  }
  if (outcome.failure && run.script) fmt::print("{}: {}\n", title, *outcome.failure);
  if (outcome.failure && !run.script) print_failure(arguments.program, run, *outcome.failure);
  if (run.script && !outcome.failure && outcome.steps.useful < outcome.steps.taken)
    fmt::print(stderr, "{} of {} client steps have failed or found no message; --trace shows why\n",
               outcome.steps.taken - outcome.steps.useful, outcome.steps.taken);
  fmt::print("{} trace={:016x}\n", outcome.failure ? "FAILED" : "ok", outcome.trace);
  if (!told && outcome.failure) return fail(Errc::corrupt, told.error().message);
  TRY(told);
  return !outcome.failure;
}

unsigned seconds_of(const Arguments& arguments, unsigned usual) {
  return arguments.sweep.seconds > 0 ? arguments.sweep.seconds : usual;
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
  RunPool pool(arguments.sweep.jobs);
  const Run run{&scenario, arguments.seed, arguments.ignored_site};
  const std::string path =
      arguments.file.empty() ? fmt::format("{}-{}.script", scenario.name, run.seed) : arguments.file;
  TRY(save_failure(arguments, TRY(shrink(pool, run, seconds_of(arguments, seconds_to_shrink))), path));
  return true;
}

Result<bool> replay_command(const Arguments& arguments) {
  Run run{.ignored_site = arguments.ignored_site, .script = TRY(read_script(arguments.file))};
  RunPool pool(arguments.sweep.jobs);
  const auto failed = TRY(try_schedules(pool, run, arguments.schedules));
  const bool is_own = !failed || failed->run.script.value().steps == run.script.value().steps;
  return show(arguments, failed ? failed->run : run,
              is_own ? arguments.file
                     : fmt::format("{} with schedule {}", arguments.file,
                                   failed->run.script.value().steps.back().amount));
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
  return mutate(pool, seconds_of(arguments, seconds_for_a_site), arguments.only);
}

}  // namespace restante::simulator
