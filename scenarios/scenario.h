#pragma once

#include <span>
#include <string_view>

#include "scenarios/harness/script.h"
#include "sim/process.h"

namespace restante::scenarios {

using Direct = Result<void>(Backend backend, sim::Process& director);

// A workload with its checks. Either it draws a script from the seed, which can then be shrunk and saved, or
// it directs the run itself and draws as it goes.
struct Scenario {
  std::string_view name;
  std::string_view promise;
  Backend backend = Backend::embedded;
  Script (*draw)(Backend backend, std::uint64_t seed) = nullptr;
  Direct* direct = nullptr;
  unsigned weight = 1;  // How many seeds it gets in each round of a sweep.
};

std::span<const Scenario> all_scenarios();
const Scenario* find_scenario(std::string_view name);

// The error for a promise that was not kept.
template <class... Args>
std::unexpected<Error> violation(fmt::format_string<Args...> format, Args&&... args) {
  return fail(Errc::corrupt, fmt::format(format, std::forward<Args>(args)...));
}

// No fault excuses a violation or damaged data, so these end the run. Other errors pass.
Result<void> report_violation(sim::World& world, Result<void> result);

// World::takes_step() for one of several like actors.
inline bool takes_step(sim::World& world, std::string_view actor, std::size_t number) {
  return world.takes_step(fmt::format("{}{}", actor, number));
}

// From 1 to 2^`bits`, with every order of magnitude as likely as the next.
std::uint64_t draw_magnitude(Random& random, unsigned bits);

}  // namespace restante::scenarios
