#pragma once

#include "scenarios/harness/cluster.h"
#include "scenarios/harness/fault_injector.h"

namespace restante::scenarios {

// The faults of a scenario that has no script: it draws them as it goes.
class Nemesis : Pinned {
 public:
  explicit Nemesis(sim::World& world);

  // Strikes the process at random steps of its work, from its first.
  void attach(sim::Process& process);
  std::function<void(sim::Process&)> attaching() { return std::bind_front(&Nemesis::attach, this); }
  void stop_faults();

 private:
  void strike(sim::Process& process);
  void strike_soon(sim::Process& process);

  sim::World& world_;
  FaultInjector injector_;
  Faults faults_;
  std::uint64_t usual_truce_ = 0;  // In steps of one process.
};

// For a director that has set_up(), which is left in peace, and run(Nemesis&). The servers index mail only if
// it has a member `indexes`, run jobs only if it has draw_jobs(), and serve the admin API with `has_admin`.
template <class Director>
Result<void> direct_under_nemesis(Backend backend, sim::Process& process, auto&... extras) {
  sim::World& world = process.world();
  std::optional<Nemesis> nemesis;
  const auto attach = [&](sim::Process& started) { nemesis ? nemesis->attach(started) : void(); };
  Setup setup = Setup::draw(backend, world.workload());
  if constexpr (requires { Director::indexes; }) setup.search = Setup::draw_indexing(world.workload());
  if constexpr (requires { Director::draw_jobs; }) setup.jobs = Director::draw_jobs(world.workload());
  setup.has_admin = requires { Director::has_admin; };
  return Cluster::with(process, setup, attach, [&](Cluster& cluster) -> Result<void> {
    Director director(world, cluster, extras...);
    TRY(director.set_up());
    return director.run(nemesis.emplace(world));
  });
}

}  // namespace restante::scenarios
