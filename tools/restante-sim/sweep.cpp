#include "tools/restante-sim/sweep.h"

#include <fmt/ranges.h>

#include "faults/control.h"
#include "tools/restante-sim/run_pool.h"

namespace restante::simulator {
namespace {

constexpr std::uint64_t rerun_every = 20;

class Sweep {
 public:
  Sweep(const std::string& program, const SweepOptions& options)
      : program_(program), options_(options), pool_(options.jobs) {
    for (const auto& [name, count] : faults::counts()) unreached_.insert(name);
    for (unsigned turn = 0;
         turn < std::ranges::max(options.scenarios, {}, &scenarios::Scenario::weight)->weight; ++turn) {
      for (const scenarios::Scenario* scenario : options.scenarios) {
        if (turn < scenario->weight) round_.emplace_back(scenario, turn);
      }
    }
  }

  Result<bool> run() {
    do {
      while (pool_.has_room() && wants_more()) TRY(pool_.start(nth_run(started_++)));
      TRY(judge(pool_.wait()));
    } while (pool_.running() > 0 || wants_more());
    if (failures_ == 0 && !options_.ignored_site.empty() && !met_ignored_site_) {
      return fail(Errc::invalid, "no run met a sync or guard at " + options_.ignored_site);
    }
    return summarize();
  }

 private:
  bool wants_more() const {
    return failures_ == 0 && (started_ < options_.scenarios.size() || watch_.seconds() < options_.seconds ||
                              cpu_seconds() < options_.cpu_seconds || started_ < options_.runs);
  }

  Run nth_run(std::uint64_t n) const {
    const auto [scenario, turn] = round_[n % round_.size()];
    return {scenario, options_.first_seed + n / round_.size() * scenario->weight + turn,
            options_.ignored_site};
  }

  Result<void> judge(RunPool::Finished finished) {
    auto& [run, outcome] = finished;
    const std::pair key(run.scenario->name, run.seed);
    if (const auto first = first_traces_.extract(key)) {
      ++reruns_;
      if (first.mapped() != outcome.trace) outcome.failure = "a second run has another trace";
    } else {
      count(outcome);
      if (!outcome.failure && (run.seed - options_.first_seed) % rerun_every == 0) {
        first_traces_[key] = outcome.trace;
        TRY(pool_.start(run));
      }
    }
    if (outcome.failure) {
      ++failures_;
      print_failure(program_, run, *outcome.failure);
    }
    return {};
  }

  void count(const Outcome& outcome) {
    tally_.object_operations += outcome.tally.object_operations;
    tally_.crashes += outcome.tally.crashes;
    steps_ += outcome.steps;
    met_ignored_site_ = met_ignored_site_ || outcome.sites.contains(options_.ignored_site);
    for (const std::string& name : outcome.reached) unreached_.erase(name);
  }

  bool summarize() const {
    if (failures_ == 0 && !unreached_.empty()) fmt::print("never reached: {}\n", fmt::join(unreached_, " "));
    const bool ok = failures_ == 0 && (unreached_.empty() || !options_.require_probes);
    const double cpu = cpu_seconds();
    const auto rate = [cpu](std::uint64_t count) { return static_cast<double>(count) / cpu; };
    const auto percent = [](std::uint64_t part, std::uint64_t all) {
      return 100.0 * static_cast<double>(part) / static_cast<double>(std::max(all, 1UL));
    };
    if (failures_ == 0 && steps_.taken > 0) {
      fmt::print("client steps: taken={} failed={:.1f}% hit={:.1f}% useful/cpu_s={:.0f}\n", steps_.taken,
                 percent(steps_.failed, steps_.taken), percent(steps_.hit, steps_.aimed),
                 rate(steps_.useful));
    }
    fmt::print(
        "{} runs={} failed={} reruns={} first_seed={} cpu_s={:.1f} runs/cpu_s={:.0f} "
        "object_operations/cpu_s={:.0f} crashes/cpu_s={:.0f}\n",
        ok ? "ok" : "FAILED", started_, failures_, reruns_, options_.first_seed, cpu, rate(started_),
        rate(tally_.object_operations), rate(tally_.crashes));
    return ok;
  }

  const std::string& program_;
  const SweepOptions& options_;
  Stopwatch watch_;
  RunPool pool_;
  std::vector<std::pair<const scenarios::Scenario*, unsigned>> round_;  // Each as often as its weight says.
  std::uint64_t started_ = 0;
  std::uint64_t failures_ = 0;
  std::uint64_t reruns_ = 0;
  sim::Tally tally_;
  scenarios::StepCounts steps_;
  bool met_ignored_site_ = false;
  std::set<std::string> unreached_;
  std::map<std::pair<std::string_view, std::uint64_t>, std::uint64_t> first_traces_;
};

}  // namespace

Result<bool> sweep(const std::string& program, const SweepOptions& options) {
  return Sweep(program, options).run();
}

}  // namespace restante::simulator
