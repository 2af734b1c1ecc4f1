#pragma once

#include <vector>

#include "sim/process.h"

namespace restante::scenarios {

// The faults of one run. Each seed enables its own subset at its own rates, and some enable none.
class Nemesis : Pinned {
 public:
  explicit Nemesis(sim::World& world);

  // Strikes the process at random steps of its work, from its first.
  void haunt(sim::Process& process);
  // Ends pauses and full disks, and strikes no more. Writes that are under way can still land.
  void relent();

  // Whether a write may arrive after its intent has been taken for a dead writer's.
  bool may_delay_writes() const { return may_delay_writes_; }

 private:
  enum class Strike : std::uint8_t { kill, power_cut, terminate, pause, clock_step, fill_storage };

  void strike(sim::Process& process);
  void fill_storage(sim::Host& host);
  Duration draw_duration();

  sim::World& world_;
  std::vector<Strike> strikes_;
  std::uint64_t usual_truce_;  // In steps of one process.
  std::vector<sim::Process*> haunted_;
  bool may_delay_writes_ = false;
};

}  // namespace restante::scenarios
