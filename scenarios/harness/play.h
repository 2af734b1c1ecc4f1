#pragma once

#include <deque>

#include "scenarios/harness/deployment.h"
#include "sim/process.h"

namespace restante::scenarios {

// Of the steps that go through a server.
struct StepCounts {
  static auto fields(auto& self) {
    return std::tie(self.taken, self.failed, self.aimed, self.hit, self.useful);
  }
  StepCounts& operator+=(const StepCounts& other);

  std::uint64_t taken = 0;
  std::uint64_t failed = 0;
  std::uint64_t aimed = 0;   // STORE, EXPUNGE, COPY and MOVE.
  std::uint64_t hit = 0;     // Those of them that have named a message.
  std::uint64_t useful = 0;  // Neither failed nor missed.
};

struct Played {
  std::deque<Step> steps;  // As they were taken: with their times, servers, mailboxes and letters.
  StepCounts counts;
};

// Adds the users, whose names begin with `prefix`, and takes the steps. Then the faults end, repair runs, and
// all is judged. Any failure is a broken promise. `played` is up to date throughout.
Result<void> play(const Script& script, Deployment& deployment, const std::string& prefix, Played& played);

// The same on simulated hosts.
Result<void> simulate(const Script& script, sim::Process& director, Played& played);

}  // namespace restante::scenarios
