#include "scenarios/harness/nemesis.h"

#include "scenarios/scenario.h"

namespace restante::scenarios {

Nemesis::Nemesis(sim::World& world)
    : chance_(world.chance()),
      injector_(world),
      faults_(Faults::draw(chance_)),
      usual_truce_(128ULL << chance_.below(4)) {
  world.odds() = faults_.odds;
}

void Nemesis::attach(sim::Process& process) {
  if (faults_.kinds.empty() || injector_.has_stopped()) return;
  std::uint64_t truce = chance_.below(usual_truce_);
  if (chance_.one_in(4)) truce = draw_magnitude(chance_, 6);  // Hits recovery, and commands of few steps.
  if (chance_.one_in(8)) truce = chance_.below(4096);         // Lets even the longest task finish some time.
  process.after_steps(truce, [this, &process] {
    const Step::Action action = chance_.pick(faults_.kinds);
    injector_.inject(process, action, Faults::draw_milliseconds(chance_));
    if (process.alive()) attach(process);
  });
}

}  // namespace restante::scenarios
