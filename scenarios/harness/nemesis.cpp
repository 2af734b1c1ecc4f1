#include "scenarios/harness/nemesis.h"

#include "scenarios/scenario.h"

namespace restante::scenarios {

Nemesis::Nemesis(sim::World& world) : world_(world), injector_(world) {
  world.begin_phase("faults");
  faults_ = Faults::draw(world.workload());
  usual_truce_ = 64ULL << world.workload().below(4);
  world.odds() = faults_.odds;
}

// Each step has the same odds, so a strike stays where it is when a shrinker leaves earlier work out.
void Nemesis::attach(sim::Process& process) {
  if (faults_.kinds.empty() || injector_.has_stopped()) return;
  // A long truce lets even the longest task finish some time.
  const std::uint64_t truce = world_.chance().one_in(8) ? 2048 : usual_truce_;
  process.after_each_step([this, &process, truce] {
    if (world_.chance().one_in(truce)) strike(process);
  });
  strike_soon(process);
}

void Nemesis::stop_faults() {
  world_.begin_phase("peace");
  injector_.stop_faults();
}

void Nemesis::strike(sim::Process& process) {
  if (injector_.has_stopped()) return;
  const Step fault{.action = world_.chance().pick(faults_.kinds),
                   .amount = Faults::draw_milliseconds(world_.chance())};
  if (!world_.admits(fault.verb())) return;
  injector_.inject(process, fault.action, fault.amount);
  strike_soon(process);
}

// Hits recovery, and commands of few steps.
void Nemesis::strike_soon(sim::Process& process) {
  if (world_.chance().one_in(4))
    process.after_steps(draw_magnitude(world_.chance(), 6), [this, &process] { strike(process); });
}

}  // namespace restante::scenarios
