#include "sim/host.h"

#include "sim/process.h"

namespace restante::sim {

Host::Host(World& world, std::string name)
    : world_(world),
      name_(std::move(name)),
      boot_(world.chance().between(0s, 1000h)),
      file_system_(world.chance()) {}

WallTime Host::wall() {
  constexpr WallTime start = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
  return start + world_.elapsed() + wall_error_;
}

void Host::step_wall_clock(Duration step) {
  world_.note(name_, "fault: the wall clock steps by {} ms", step / 1ms);
  wall_error_ += step;
  wall_steps_ += abs(step);
}

Process& Host::start(std::string name, World::Main main) {
  std::erase_if(processes_, [](Process* process) { return !process->alive(); });
  return *processes_.emplace_back(&world_.start(*this, name_ + "/" + std::move(name), std::move(main)));
}

void Host::power_cut() {
  world_.note(name_, "fault: power cut");
  for (Process* process : processes_) process->kill();
  file_system_.power_cut(static_cast<FileSystem::Loss>(world_.chance().below(3)));
}

}  // namespace restante::sim
