#include <CLI/CLI.hpp>
#include <sysexits.h>

#include <random>
#include <thread>

#include "tools/restante-sim/commands.h"
#include "tools/restante/cli/decimal_option.h"

namespace restante::simulator {
namespace {

constexpr int check_failed = 1;

int run_command_line(int argc, char** argv) {
  CLI::App app("Runs Restante in a seeded simulation of crashes, power cuts and rival writers.",
               "restante-sim");
  app.require_subcommand(1);
  Arguments given{.program = *argv};
  given.sweep = {.first_seed = std::random_device()(),
                 .jobs = std::max(std::thread::hardware_concurrency(), 1U)};
  Result<bool> (*chosen)(const Arguments&) = nullptr;
  const auto add = [&](const char* name, auto* command, const char* help) {
    return app.add_subcommand(name, help)->callback([&chosen, command] { chosen = command; });
  };
  const auto add_number = [](CLI::App* command, const char* name, auto& number, const char* help) {
    return command->add_option(name, number, help)->transform(program::decimal());
  };
  add("list", list_command, "Print the scenarios");
  CLI::App* run = add("run", run_command, "Run one seed of a scenario");
  CLI::App* sweep = add("sweep", sweep_command, "Run seeds until the time is up or one fails");
  CLI::App* shrink = add("shrink", shrink_command, "Cut a failing seed down, and save it as a script");
  CLI::App* replay = add("replay", replay_command, "Run a saved script");
  CLI::App* enumerate =
      add("enumerate", enumerate_command, "Crash each short workload, and let a rival in, at every step");
  CLI::App* mutate =
      add("mutate", mutate_command, "Drop each sync and guard in turn, and find a seed that fails");

  for (CLI::App* command : {run, shrink}) {
    command->add_option("scenario", given.scenario)->required();
    add_number(command, "--seed", given.seed, "")->required();
  }
  for (CLI::App* command : {run, replay}) {
    command->add_flag("--trace", given.show_trace, "Print every event");
    command->add_flag("--sites", given.show_sites, "Print the syncs and guards that the run met");
    command
        ->add_option_function<std::uint64_t>(
            "--life", [&](std::uint64_t letter) { given.life = letter; },
            "Print the life of a letter; by default, of the one in the verdict")
        ->transform(program::decimal())
        ->expected(0, 1)
        ->default_str("0")
        ->type_name("LETTER");
    command->add_option("--html", given.html, "Draw the run as a timeline")->type_name("FILE");
  }
  for (CLI::App* command : {run, sweep, shrink, replay, enumerate}) {
    command->add_option("--ignore", given.ignored_site, "Plant a bug: drop this sync or guard")
        ->type_name("SITE");
  }
  for (CLI::App* command : {sweep, shrink, replay, enumerate, mutate}) {
    add_number(command, "--jobs", given.sweep.jobs, "One for each core by default")
        ->check(CLI::Range(1, 1024));
  }
  for (CLI::App* command : {run, shrink, enumerate})
    command->add_option("--out", given.file, "Where to save the script")->type_name("FILE");
  sweep->add_option("scenario", given.scenario, "All of them by default");
  add_number(sweep, "--seconds", given.sweep.seconds, "Go on for this long");
  add_number(sweep, "--cpu-seconds", given.sweep.cpu_seconds,
             "Go on until all runs together have used this much, too");
  add_number(sweep, "--runs", given.sweep.runs, "Go on until there have been this many, too");
  add_number(sweep, "--first-seed", given.sweep.first_seed, "A random one by default");
  sweep->add_flag("--require-probes", given.sweep.require_probes, "Fail unless every probe is reached");
  add_number(shrink, "--seconds", given.sweep.seconds, "30 by default");
  replay->add_option("file", given.file)->required();
  add_number(replay, "--schedules", given.schedules, "How many to try; 20 by default")
      ->check(CLI::Range(1, 1'000'000));
  enumerate->add_flag("--recovery", given.in_recovery, "And again after every write of the recovery");
  add_number(mutate, "--seconds", given.sweep.seconds, "Of CPU time for each; 120 by default");
  mutate->add_option("--only", given.only, "Those whose place begins like this");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0 && app.get_subcommands().empty() && app.remaining_size() > 0) {
      fmt::print(stderr, "restante-sim: {:?} is no command; --help lists them\n", app.remaining().front());
      return EX_USAGE;
    }
    return app.exit(error) == 0 ? EX_OK : EX_USAGE;
  }
  const Result<bool> passed = chosen(given);
  if (passed) return *passed ? EX_OK : check_failed;
  fmt::print(stderr, "restante-sim: {}\n", passed.error().message);
  return failed_with(passed, Errc::corrupt) ? check_failed : EX_USAGE;
}

}  // namespace
}  // namespace restante::simulator

int main(int argc, char** argv) {
  // A run that breaks an invariant aborts, and its last events are the ones that matter.
  (void)std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return restante::simulator::run_command_line(argc, argv);
}
