#include "scenarios/scenario.h"

#include <algorithm>
#include <array>

namespace restante::scenarios {
namespace {

constexpr std::array scenarios = {
    Scenario{"accounts-embedded", "of rival adds of one name at most one wins, for good",
             accounts_on_embedded},
    Scenario{"accounts-rados", "the same on RADOS", accounts_on_rados},
    Scenario{"delivery-embedded", "no acknowledged mail or flag is lost, changed or hidden",
             delivery_on_embedded},
    Scenario{"delivery-rados", "the same on RADOS", delivery_on_rados},
    Scenario{"embedded-objects", "settled writes survive, and released chunks give their disk back",
             embedded_objects},
};

}  // namespace

std::span<const Scenario> all_scenarios() { return scenarios; }

const Scenario* find_scenario(std::string_view name) {
  const auto* const found = std::ranges::find(scenarios, name, &Scenario::name);
  return found == scenarios.end() ? nullptr : found;
}

Result<void> report_violation(sim::World& world, Result<void> result) {
  if (failed_with(result, Errc::corrupt) || failed_with(result, Errc::unsupported) ||
      failed_with(result, Errc::invalid)) {
    world.report(result.error().message);
  }
  return result;
}

std::uint64_t draw_magnitude(Random& random, unsigned bits) {
  return random.between(1, 1ULL << random.between(0, bits));
}

}  // namespace restante::scenarios
