#pragma once

#include "scenarios/strike.h"

namespace restante::scenarios {

// The faults of a scenario that has no script: it draws them as it goes.
class Nemesis : Pinned {
 public:
  explicit Nemesis(sim::World& world);

  // Strikes the process at random steps of its work, from its first.
  void haunt(sim::Process& process);
  std::function<void(sim::Process&)> haunting() { return std::bind_front(&Nemesis::haunt, this); }
  void relent() { striker_.relent(); }

 private:
  Random& chance_;
  Striker striker_;
  Faults faults_;
  std::uint64_t usual_truce_;  // In steps of one process.
};

}  // namespace restante::scenarios
