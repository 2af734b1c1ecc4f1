#pragma once

#include <cstdint>

#include "sim/host.h"
#include "sim/process.h"
#include "sim/world.h"
#include "tests/support/results.h"

namespace restante {

// Runs `body` as the director of a new World, and expects it to succeed.
inline void simulate(const sim::World::Main& body, std::uint64_t seed = 1) {
  sim::World world({.seed = seed});
  EXPECT_OK(world.run(body)) << "seed " << seed;
}

inline void simulate_seeds(std::uint64_t count, const sim::World::Main& body) {
  for (std::uint64_t seed = 1; seed <= count && !::testing::Test::HasFailure(); ++seed) simulate(body, seed);
}

}  // namespace restante
