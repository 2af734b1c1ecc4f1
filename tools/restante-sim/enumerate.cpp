#include "tools/restante-sim/enumerate.h"

#include "scenarios/harness/script_drawing.h"

namespace restante::simulator {
namespace {

using scenarios::Backend;
using scenarios::Step;

struct Enumeration {
  // Raises the step from 0 until a run ends before its strikes have all landed. Returns how far it got.
  Result<std::uint64_t> step_through(std::uint64_t strikes,
                                     const std::function<scenarios::Script(std::uint64_t)>& script_at) {
    std::uint64_t next = 0;
    bool end = false;
    const auto next_run = [&]() -> std::optional<Run> {
      if (failed || end) return std::nullopt;
      return Run{.ignored_site = ignored_site, .script = script_at(next++)};
    };
    TRY(pool.search(next_run, [&](const RunPool::Finished& finished) {
      ++runs;
      if (has_failed(finished) && !failed) failed = finished;
      if (finished.outcome.tally.strikes < strikes) end = true;
      return false;
    }));
    return next;
  }

  Result<void> crash_everywhere(Backend backend, const std::vector<Step>& workload, Step::Action action,
                                bool in_recovery) {
    TRY(step_through(1, [&](auto step) { return crashing(backend, workload, {action, step}); }));
    if (!in_recovery) return {};
    // Between two writes, a crash leaves the same to recover from.
    const std::uint64_t writes = TRY(step_through(1, [&](auto write) {
      return crashing(backend, workload, {.action = action, .step = write, .in_writes = true});
    }));
    for (std::uint64_t write = 0; write < writes; ++write) {
      for (const std::string recovery : {"command", "restart"}) {
        if (recovery == "restart" && backend == Backend::rados)
          continue;  // Such a server has nothing to recover.
        TRY(step_through(2, [&](auto again) {
          return crashing(backend, workload, {action, write, recovery, again, true});
        }));
      }
    }
    return {};
  }

  RunPool& pool;
  const std::string& ignored_site;
  std::uint64_t& runs;
  std::optional<RunPool::Finished> failed;
};

}  // namespace

Result<std::optional<RunPool::Finished>> enumerate_crashes(RunPool& pool, bool in_recovery,
                                                           const std::string& ignored_site,
                                                           std::uint64_t& runs) {
  Enumeration enumeration{pool, ignored_site, runs};
  for (const std::vector<Step>& workload : scenarios::short_workloads()) {
    // A host of RADOS servers keeps nothing on its disk, so there a power cut is a kill.
    for (const auto& [backend, action] : {std::pair(Backend::rados, Step::Action::kill),
                                          {Backend::embedded, Step::Action::kill},
                                          {Backend::embedded, Step::Action::power_cut}}) {
      TRY(enumeration.crash_everywhere(backend, workload, action, in_recovery));
    }
  }
  const std::vector<Step> rivals = scenarios::rival_operations();
  for (const Step& first : rivals) {
    for (const Step& second : rivals)
      TRY(enumeration.step_through(1, [&](auto step) { return racing(first, step, second); }));
  }
  return enumeration.failed;
}

}  // namespace restante::simulator
