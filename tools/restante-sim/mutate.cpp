#include "tools/restante-sim/mutate.h"

namespace restante::simulator {
namespace {

constexpr std::uint64_t seeds_for_discovery = 20;

struct Site {
  std::string kind;
  std::set<const scenarios::Scenario*> met_in;
};

bool is_of_a_scenario(std::string_view place) {
  return std::ranges::any_of(std::array{"scenarios/", "fakes/", "workloads/"},
                             [&](const char* folder) { return place.starts_with(folder); });
}

Run nth_run(const std::vector<const scenarios::Scenario*>& scenarios, std::uint64_t n) {
  return {scenarios[n % scenarios.size()], 1 + n / scenarios.size()};
}

std::unexpected<Error> fails_as_it_is(const RunPool::Finished& failed) {
  return fail(Errc::corrupt, fmt::format("{} seed {} fails as it is: {}", failed.run.scenario->name,
                                         failed.run.seed, failed.outcome.failure.value()));
}

Result<std::map<std::string, Site>> discover(RunPool& pool) {
  std::vector<const scenarios::Scenario*> all;
  for (const scenarios::Scenario& scenario : scenarios::all_scenarios()) all.push_back(&scenario);
  std::map<std::string, Site> sites;
  std::uint64_t n = 0;
  const auto next = [&] {
    return n < seeds_for_discovery * all.size() ? std::optional(nth_run(all, n++)) : std::nullopt;
  };
  const auto failed = TRY(pool.search(next, [&](const RunPool::Finished& finished) {
    for (const auto& [place, kind] : finished.outcome.sites) {
      if (is_of_a_scenario(place)) continue;
      sites[place].kind = kind;
      sites[place].met_in.insert(finished.run.scenario);
    }
    return has_failed(finished);
  }));
  if (failed) return fails_as_it_is(*failed);
  return sites;
}

// A run that fails with the site in place says nothing of the site, and is a bug.
Result<void> check_passes_unmutated(RunPool& pool, const Run& mutated) {
  std::optional<Run> left = Run{mutated.scenario, mutated.seed};
  const auto failed = TRY(pool.search([&] { return std::exchange(left, std::nullopt); }, has_failed));
  if (failed) return fails_as_it_is(*failed);
  return {};
}

// Each scenario gets about the same work, so a cheap one gets many more seeds.
Result<std::optional<RunPool::Finished>> seek_failure(RunPool& pool, const std::string& place,
                                                      const Site& site, unsigned seconds,
                                                      std::uint64_t& runs) {
  constexpr std::uint64_t work_of_a_start = 500;  // In object operations.
  struct Share {
    std::uint64_t work = 0;
    std::uint64_t seeds = 0;
  };
  std::map<const scenarios::Scenario*, Share> shares;
  for (const scenarios::Scenario* scenario : site.met_in) shares[scenario];
  const double end = cpu_seconds() + seconds;  // So that a busy machine gives the same verdict.
  const auto next = [&]() -> std::optional<Run> {
    if (cpu_seconds() >= end) return std::nullopt;
    auto& [scenario, share] =
        *std::ranges::min_element(shares, {}, [](const auto& it) { return it.second.work; });
    share.work += work_of_a_start;
    ++runs;
    return Run{scenario, ++share.seeds, place};
  };
  return pool.search(next, [&](const RunPool::Finished& finished) {
    shares.at(finished.run.scenario).work += finished.outcome.tally.object_operations;
    return has_failed(finished);
  });
}

}  // namespace

Result<bool> mutate(RunPool& pool, unsigned seconds, const std::string& only) {
  std::map<std::string, Site> sites = TRY(discover(pool));
  std::erase_if(sites, [&](const auto& entry) { return !entry.first.starts_with(only); });
  if (sites.empty()) return fail(Errc::invalid, "no sync or guard is at " + only);
  std::size_t survivors = 0;
  for (const auto& [place, site] : sites) {
    std::uint64_t n = 0;
    if (const auto found = TRY(seek_failure(pool, place, site, seconds, n))) {
      TRY(check_passes_unmutated(pool, found->run));
      fmt::print("caught   {:<5} {} by {} seed {}: {}\n", site.kind, place, found->run.scenario->name,
                 found->run.seed, found->outcome.failure.value());
    } else {
      ++survivors;
      fmt::print("survives {:<5} {} for {} runs\n", site.kind, place, n);
    }
  }
  const bool ok = 20 * survivors < sites.size();
  fmt::print("{} sites={} survivors={}\n", ok ? "ok" : "FAILED", sites.size(), survivors);
  return ok;
}

}  // namespace restante::simulator
