#include "scenarios/nemesis.h"

#include "scenarios/scenario.h"
#include "sim/host.h"
#include "sim/rados.h"

namespace restante::scenarios {
namespace {

void free_storage(sim::Host& host) {
  host.file_system().set_capacity(sim::FileSystem::roomy);
  host.world().rados().set_full(false);
}

}  // namespace

Nemesis::Nemesis(sim::World& world) : world_(world), usual_truce_(128ULL << world.chance().below(4)) {
  Random& chance = world.chance();
  if (chance.one_in(16)) return;
  const auto odds = [&](std::uint64_t least) { return chance.one_in(2) ? least << chance.below(5) : 0; };
  world.odds() = {.disk_error = odds(100),
                  .disk_stall = odds(10),
                  .connection_reset = odds(50),
                  .network_stall = odds(20),
                  .rados_timeout = odds(6),
                  .rados_stall = odds(4),
                  .fault_point = odds(2)};
  for (const Strike kind : {Strike::kill, Strike::power_cut, Strike::power_cut, Strike::terminate,
                            Strike::pause, Strike::clock_step, Strike::fill_storage}) {
    if (chance.one_in(2)) strikes_.push_back(kind);
  }
  may_delay_writes_ = world.odds().rados_timeout > 0;
}

void Nemesis::haunt(sim::Process& process) {
  if (strikes_.empty()) return;
  haunted_.push_back(&process);
  Random& chance = world_.chance();
  std::uint64_t truce = chance.below(usual_truce_);
  if (chance.one_in(4)) truce = draw_magnitude(chance, 6);  // Hits recovery, and commands of few steps.
  if (chance.one_in(8)) truce = chance.below(4096);         // Lets even the longest task finish some time.
  process.after_steps(truce, [this, &process] { strike(process); });
}

void Nemesis::relent() {
  strikes_.clear();
  world_.odds() = {};
  for (sim::Process* process : std::exchange(haunted_, {})) {
    if (process->alive()) process->pause(0s);
    free_storage(process->host());
  }
}

void Nemesis::strike(sim::Process& process) {
  if (strikes_.empty()) return;
  switch (world_.chance().pick(strikes_)) {
    case Strike::kill:
      process.kill();
      break;
    case Strike::power_cut:
      process.host().power_cut();
      break;
    case Strike::terminate:
      process.terminate();
      break;
    case Strike::pause:
      may_delay_writes_ = true;
      process.pause(draw_duration());
      break;
    case Strike::clock_step:
      may_delay_writes_ = true;
      process.host().step_wall_clock(world_.chance().between(-5h, 5h));
      break;
    case Strike::fill_storage:
      fill_storage(process.host());
      break;
  }
  if (process.alive()) haunt(process);
}

void Nemesis::fill_storage(sim::Host& host) {
  world_.note(host.name(), "storage fills up");
  host.file_system().set_capacity(host.file_system().used_bytes() + draw_magnitude(world_.chance(), 18));
  world_.rados().set_full(true);
  world_.after(draw_duration(), [&host] { free_storage(host); });
}

// Up to more than two hours, which passes every grace period.
Duration Nemesis::draw_duration() {
  return 1ms * static_cast<std::int64_t>(draw_magnitude(world_.chance(), 23));
}

}  // namespace restante::scenarios
