#include "scenarios/harness/fault_injector.h"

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

Faults Faults::draw(Random& random, std::uint64_t rarity) {
  if (random.one_in(16)) return {};
  const auto odds = [&](std::uint64_t least) { return random.one_in(2) ? least << random.below(5) : 0; };
  Faults faults{{.disk_error = odds(100 * rarity),
                 .disk_stall = odds(10),
                 .connection_reset = odds(50 * rarity),
                 .network_stall = odds(20),
                 .rados_timeout = odds(10 * rarity),
                 .rados_stall = odds(4),
                 .fault_point = odds(4 * rarity),
                 .demotion = random.below(4)}};
  for (const Step::Action fault : all_faults) {
    if (random.one_in(2)) faults.kinds.push_back(fault);
  }
  if (random.one_in(2)) faults.kinds.push_back(Step::Action::power_cut);
  return faults;
}

std::uint64_t Faults::draw_milliseconds(Random& random) {
  return random.one_in(4) ? random.between(1, 9'000'000) : draw_magnitude(random, 14);
}

void as_soon_as(sim::Process& process, std::function<bool()> holds, std::function<void()> then) {
  process.after_steps(0, [&process, holds = std::move(holds), then = std::move(then)]() mutable {
    holds() ? then() : as_soon_as(process, std::move(holds), std::move(then));
  });
}

bool exists(sim::Host& host, std::string_view path) {
  return !failed_with(host.file_system().find_file(path), Errc::not_found);
}

void FaultInjector::inject(sim::Process& process, Step::Action action, std::uint64_t milliseconds) {
  if (stopped_) return;
  affected_.push_back(&process);
  sim::Host& host = process.host();
  const Duration duration = 1ms * static_cast<std::int64_t>(milliseconds);
  switch (action) {
    case Step::Action::kill:
      return process.kill();
    case Step::Action::power_cut:
      return host.power_cut();
    case Step::Action::terminate:
      return process.terminate();
    case Step::Action::pause:
      return process.pause(duration);
    case Step::Action::clock_ahead:
      return host.step_wall_clock(2 * duration);
    case Step::Action::clock_back:
      return host.step_wall_clock(-2 * duration);
    case Step::Action::mute:
      world_.note(host.name(), "fault: a partition: it cannot be heard for {} ms", milliseconds);
      host.partition().mute_until = world_.elapsed() + duration;
      return;
    case Step::Action::deafen:
      world_.note(host.name(), "fault: a partition: it cannot hear for {} ms", milliseconds);
      host.partition().deaf_until = world_.elapsed() + duration;
      return;
    default:
      world_.note(host.name(), "fault: storage is full for {} ms", milliseconds);
      full_until_ = std::max(full_until_, world_.elapsed() + duration);
      host.file_system().set_capacity(host.file_system().used_bytes() + draw_magnitude(world_.chance(), 18));
      world_.rados().set_full(true);
      world_.after(duration, [&host] { free_storage(host); });
  }
}

void FaultInjector::stop_faults() {
  stopped_ = true;
  world_.odds() = {};
  for (sim::Process* process : affected_) {
    if (process->alive()) process->pause(0s);
    free_storage(process->host());
    process->host().partition() = {};
  }
}

}  // namespace restante::scenarios
