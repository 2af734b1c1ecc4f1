#include "tools/restante-sim/shrink.h"

#include "io/text.h"

namespace restante::simulator {
namespace {

using scenarios::Script;
using scenarios::Step;

// Any cut shifts the schedule, so a candidate gets several.
constexpr std::uint64_t schedules_per_candidate = 6;

// Letters, UIDs and ids change as steps are dropped.
std::string kind_of(std::string_view failure) {
  std::string kind;
  while (!failure.empty()) {
    const std::string_view word = failure.substr(0, failure.find(' '));
    if (std::ranges::none_of(word, is_digit)) kind += word;
    failure.remove_prefix(std::min(word.size() + 1, failure.size()));
  }
  return kind;
}

class Shrinker {
 public:
  Shrinker(RunPool& pool, RunPool::Finished failing, unsigned seconds)
      : pool_(pool), best_(std::move(failing)), seconds_(seconds) {}

  Result<RunPool::Finished> run() {
    for (std::string before; before != script().text();) {
      before = script().text();
      TRY(drop_steps());
      TRY(simplify());
    }
    return best_;
  }

 private:
  const Script& script() const { return best_.run.script.value(); }

  Result<bool> attempt(const std::function<void(Script&)>& change) {
    Run candidate = best_.run;
    Script& changed = candidate.script.value();
    change(changed);
    if (watch_.seconds() > seconds_ || changed.steps.empty() || changed.text() == script().text())
      return false;
    const auto found =
        TRY(try_schedules(pool_, candidate, schedules_per_candidate, [&](const RunPool::Finished& it) {
          return it.outcome.failure && kind_of(*it.outcome.failure) == kind_of(best_.outcome.failure.value());
        }));
    if (found) best_ = *found;
    return found.has_value();
  }

  Result<void> drop_steps() {
    for (std::ptrdiff_t count = (std::ssize(script().steps) + 1) / 2; count > 0; count /= 2) {
      for (std::ptrdiff_t end = std::ssize(script().steps); end > 0; end -= count) {
        TRY(attempt([&](Script& it) {
          it.steps.erase(it.steps.begin() + std::max(end - count, 0L), it.steps.begin() + end);
        }));
      }
    }
    return {};
  }

  Result<void> simplify() {
    using Odds = sim::FaultOdds;
    for (const auto odds :
         {&Odds::disk_error, &Odds::disk_stall, &Odds::connection_reset, &Odds::network_stall,
          &Odds::rados_timeout, &Odds::rados_stall, &Odds::fault_point}) {
      TRY(attempt([&](Script& it) { it.odds.*odds = 0; }));
    }
    TRY(attempt([](Script& it) { it.quota = 0; }));
    TRY(attempt([](Script& it) { it.users = 1; }));
    TRY(attempt([](Script& it) { it.setup.servers = 1; }));
    TRY(attempt([](Script& it) { it.setup.limits = {.directory_shards = 1}; }));
    TRY(attempt([](Script& it) { it.setup.embedded = scenarios::Setup().embedded; }));
    for (const auto field : {&Step::client, &Step::server, &Step::user, &Step::wait}) {
      TRY(attempt([&](Script& it) {
        for (Step& step : it.steps) step.*field = 0;
      }));
    }
    return {};
  }

  RunPool& pool_;
  RunPool::Finished best_;
  unsigned seconds_;
  Stopwatch watch_;
};

}  // namespace

Result<RunPool::Finished> shrink(RunPool& pool, const Run& failing, unsigned seconds) {
  std::optional<RunPool::Finished> first = TRY(try_schedules(pool, failing, 1, has_failed));
  if (!first) return fail(Errc::invalid, "this run does not fail");
  return Shrinker(pool, *std::move(first), seconds).run();
}

Result<std::optional<RunPool::Finished>> try_schedules(
    RunPool& pool, const Run& run, std::uint64_t schedules,
    const std::function<bool(const RunPool::Finished&)>& sought) {
  std::uint64_t tried = 0;
  const auto next = [&]() -> std::optional<Run> {
    if (tried == schedules) return std::nullopt;
    Run another = run;
    another.seed = another.script.value().seed += tried++;
    return another;
  };
  return pool.search(next, sought);
}

}  // namespace restante::simulator
