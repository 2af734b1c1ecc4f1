#include "tools/restante-sim/enumerate.h"

#include "scenarios/script_drawing.h"

namespace restante::simulator {
namespace {

using scenarios::Backend;
using scenarios::Crash;
using scenarios::Step;

struct Enumeration {
  // Raises `counter` of the crash from 0 until a run ends before its strikes have all landed. Returns how far
  // it got.
  Result<std::uint64_t> step_through(Crash crash, std::uint64_t Crash::* counter) {
    const std::uint64_t strikes = crash.recovery.empty() ? 1 : 2;
    std::uint64_t next = 0;
    bool end = false;
    const auto next_run = [&]() -> std::optional<Run> {
      if (failed || end) return std::nullopt;
      crash.*counter = next++;
      return Run{.ignored_site = ignored_site, .script = crashing(backend, workload, crash)};
    };
    TRY(pool.search(next_run, [&](const RunPool::Finished& finished) {
      ++runs;
      if (has_failed(finished) && !failed) failed = finished;
      if (finished.outcome.tally.strikes < strikes) end = true;
      return false;
    }));
    return next;
  }

  Result<void> crash_everywhere(Step::Action action, bool in_recovery) {
    const std::uint64_t steps = TRY(step_through({action}, &Crash::step));
    for (std::uint64_t step = 0; in_recovery && step < steps; ++step) {
      TRY(step_through({action, step, "command"}, &Crash::recovery_step));
      // A server on RADOS has nothing to recover.
      if (backend == Backend::embedded) TRY(step_through({action, step, "restart"}, &Crash::recovery_step));
    }
    return {};
  }

  RunPool& pool;
  const std::string& ignored_site;
  std::uint64_t& runs;
  Backend backend = Backend::rados;
  std::vector<Step> workload;
  std::optional<RunPool::Finished> failed;
};

}  // namespace

Result<std::optional<RunPool::Finished>> enumerate_crashes(RunPool& pool, bool in_recovery,
                                                           const std::string& ignored_site,
                                                           std::uint64_t& runs) {
  Enumeration enumeration{pool, ignored_site, runs};
  for (const std::vector<Step>& workload : scenarios::short_workloads()) {
    enumeration.workload = workload;
    // A host of RADOS servers keeps nothing on its disk, so there a power cut is a kill.
    for (const auto& [backend, action] : {std::pair(Backend::rados, Step::Action::kill),
                                          {Backend::embedded, Step::Action::kill},
                                          {Backend::embedded, Step::Action::power_cut}}) {
      enumeration.backend = backend;
      TRY(enumeration.crash_everywhere(action, in_recovery));
    }
  }
  return enumeration.failed;
}

}  // namespace restante::simulator
