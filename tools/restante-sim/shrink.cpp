// Every step and fault is first pinned to its time, so that leaving one out changes nothing before it, and
// little that it does not touch. What still cannot be left out may only be holding the schedule in place. So
// it is then tried again with other schedules and fresh faults.

#include "tools/restante-sim/shrink.h"

#include <cmath>
#include <ranges>

#include "io/text.h"
#include "scenarios/story/story.h"
#include "sim/seeded_random.h"
#include "tools/restante-sim/variations.h"

namespace restante::simulator {
namespace {

using scenarios::Script;
using scenarios::Step;

constexpr std::uint64_t fruitless_tries_per_step = 300;
// A long script is cut only in large parts at first, since its runs are slow and there would be many.
constexpr std::size_t first_parts = 8;
constexpr double share_of_variations = 0.75;  // Of the time that is left.

// Letters, UIDs, ids and the hint at the end change as steps are dropped.
std::string kind_of(std::string_view failure) {
  failure = failure.substr(0, failure.find(" [first in "));
  std::string kind;
  while (!failure.empty()) {
    const std::string_view word = failure.substr(0, failure.find(' '));
    if (std::ranges::none_of(word, is_digit)) kind += word;
    failure.remove_prefix(std::min(word.size() + 1, failure.size()));
  }
  return kind;
}

// The steps that can go, from the `first` of them up to `end`.
Script without(Script script, std::size_t first, std::size_t end) {
  std::size_t place = 0;
  std::erase_if(script.steps,
                [&](const Step& it) { return it.can_go() && place++ >= first && place <= end; });
  return script;
}

class Shrinker {
 public:
  Shrinker(RunPool& pool, RunPool::Finished failing, unsigned seconds)
      : pool_(pool),
        best_(std::move(failing)),
        kind_(kind_of(best_.outcome.failure.value())),
        seconds_(seconds) {}

  Result<RunPool::Finished> run() {
    TRY(pin());
    TRY(drop_the_end());
    TRY(drop_in_parts(first_parts));
    RunPool::Finished shortest = best_;
    // A round that ends early leaves time for another.
    for (bool goes_on = true; goes_on;) {
      const double deadline = watch_.seconds() + (seconds_ - watch_.seconds()) * share_of_variations;
      goes_on = false;
      while (TRY(drop_under_another_schedule(deadline))) goes_on = true;
      TRY(drop_in_parts(SIZE_MAX));
      if (script().length() <= shortest.run.script.value().length()) shortest = best_;
    }
    best_ = shortest;
    TRY(simplify_settings());
    return best_;
  }

 private:
  using Candidates = std::function<std::optional<Script>()>;

  const Script& script() const { return best_.run.script.value(); }

  // Takes the first that fails in the same way.
  Result<bool> take_one_of(const Candidates& next, double deadline) {
    const auto next_run = [&]() -> std::optional<Run> {
      std::optional<Script> candidate = watch_.seconds() < deadline ? next() : std::nullopt;
      if (!candidate) return std::nullopt;
      return Run{.ignored_site = best_.run.ignored_site, .script = std::move(candidate)};
    };
    const auto found = TRY(pool_.search(next_run, [&](const RunPool::Finished& it) {
      return it.outcome.failure && kind_of(*it.outcome.failure) == kind_;
    }));
    if (found) best_ = *found;
    return found.has_value();
  }

  Result<bool> attempt(Script candidate) {
    std::optional<Script> left = std::move(candidate);
    return take_one_of([&] { return std::exchange(left, std::nullopt); }, HUGE_VAL);
  }

  // A run that was killed has told nothing, and keeps its script.
  Result<bool> pin() {
    Result<Script> pinned = Script::parse(best_.outcome.pinned);
    return pinned ? attempt(*std::move(pinned)) : false;
  }

  Result<void> drop_the_end() {
    for (std::size_t needed = 0; needed < script().length() && watch_.seconds() < seconds_;) {
      const std::size_t middle = (needed + script().length()) / 2;
      if (!TRY(attempt(without(script(), middle, SIZE_MAX)))) needed = middle + 1;
    }
    return {};
  }

  // From the end, since that leaves the start as it is.
  Result<void> drop_in_runs_of(std::size_t count) {
    for (std::size_t end = script().length(); end > 0;) {
      const Script whole = script();
      std::vector<std::size_t> starts;
      const auto next = [&]() -> std::optional<Script> {
        if (end == 0) return std::nullopt;
        const std::size_t start = starts.emplace_back(end - std::min(end, count));
        return without(whole, start, std::exchange(end, start));
      };
      if (!TRY(take_one_of(next, seconds_))) break;
      // Later ones have been tried beside it.
      end = *std::ranges::find_if(starts | std::views::reverse, [&](std::size_t start) {
        return without(whole, start, start + whole.length() - script().length()).steps == script().steps;
      });
    }
    return {};
  }

  Result<void> drop_in_parts(std::size_t parts) {
    for (std::size_t before = SIZE_MAX;
         std::exchange(before, script().length()) > script().length() + script().length() / parts;) {
      for (std::size_t count = (script().length() + 1) / 2; count > script().length() / parts; count /= 2)
        TRY(drop_in_runs_of(count));
    }
    return {};
  }

  // The result has fewer steps, but perhaps more faults.
  Result<bool> drop_under_another_schedule(double deadline) {
    std::uint64_t tries = fruitless_tries_per_step *
                          static_cast<std::uint64_t>(std::ranges::count_if(script().steps, &Step::is_work));
    const std::string named = scenarios::letter_in(best_.outcome.failure.value());
    const std::uint64_t letter = parse_number<std::uint64_t>(named.substr(named.find(' ') + 1)).value_or(0);
    const auto next = [&] {
      return tries > 0 && tries-- > 0 ? std::optional(draw_variation(script(), letter, random_))
                                      : std::nullopt;
    };
    if (!TRY(take_one_of(next, deadline))) return false;
    TRY(pin());
    TRY(drop_the_end());
    return true;
  }

  Result<void> simplify_settings() {
    const std::vector<std::function<void(Script&)>> changes{
        [](Script& it) { it.odds = {}; },
        [](Script& it) { it.quota = 0; },
        [](Script& it) { it.users = 1; },
        [](Script& it) { it.setup.servers = 1; },
        [](Script& it) { it.setup.limits = {.directory_shards = 1}; },
        [](Script& it) { it.setup.embedded = scenarios::Setup().embedded; },
        [](Script& it) {
          std::erase_if(it.steps, [](const Step& step) { return step.action == Step::Action::reseed; });
        }};
    for (const auto& change : changes) {
      Script candidate = script();
      change(candidate);
      if (candidate.text() != script().text()) TRY(attempt(std::move(candidate)));
    }
    return {};
  }

  RunPool& pool_;
  RunPool::Finished best_;
  std::string kind_;
  unsigned seconds_;
  Stopwatch watch_;
  sim::SeededRandom random_{1};
};

}  // namespace

Result<RunPool::Finished> shrink(RunPool& pool, const Run& failing, unsigned seconds) {
  const Run scripted{.ignored_site = failing.ignored_site, .script = script_of(failing)};
  std::optional<RunPool::Finished> first = TRY(try_schedules(pool, scripted, 1));
  if (!first) return fail(Errc::invalid, "this run does not fail");
  return Shrinker(pool, *std::move(first), seconds).run();
}

Result<std::optional<RunPool::Finished>> try_schedules(RunPool& pool, const Run& run,
                                                       std::uint64_t schedules) {
  std::optional<Run> own = run;
  std::optional<RunPool::Finished> failed =
      TRY(pool.search([&] { return std::exchange(own, std::nullopt); }, has_failed));
  std::uint64_t tried = 1;
  const auto next = [&]() -> std::optional<Run> {
    if (tried >= schedules) return std::nullopt;
    Run another = run;
    reschedule(another.script.value(), 0, tried++);
    return another;
  };
  return failed ? failed : pool.search(next, has_failed);
}

}  // namespace restante::simulator
