#include "scenarios/harness/cluster.h"

#include <algorithm>

#include "scenarios/scenario.h"
#include "sim/host.h"
#include "sim/observed_store.h"

namespace restante::scenarios {

Cluster::Cluster(sim::World& world, Setup setup, OnStart on_start)
    : world_(world), setup_(std::move(setup)), on_start_(std::move(on_start)), listening_(setup_.servers) {
  while (hosts_.size() < (setup_.backend == Backend::rados ? size() : 1)) {
    hosts_.push_back(&world.add_host(fmt::format("mail{}", hosts_.size())));
  }
  for (std::size_t server = 0; server < size(); ++server) {
    const auto at = [&](std::size_t port) {
      return Endpoint{host_of(server).name(), static_cast<std::uint16_t>(port + server)};
    };
    endpoints_.push_back({.imap = at(1430), .lmtp = at(2400)});
    if (!setup_.has_pop3_and_sieve) continue;
    endpoints_.back().pop3 = at(1100);
    endpoints_.back().sieve = at(4190);
  }
}

Result<void> Cluster::with(sim::Process& director, const Setup& setup, OnStart on_start,
                           const std::function<Result<void>(Cluster&)>& body) {
  Cluster cluster(director.world(), setup, std::move(on_start));
  return with_tasks([&](TaskGroup& supervisors) {
    for (std::size_t host = 0; host < cluster.hosts_.size(); ++host) {
      supervisors.spawn([&cluster, host] { cluster.supervise(host); });
    }
    return body(cluster);
  });
}

void Cluster::supervise(std::size_t host) {
  const auto main = [this, host](sim::Process& self, ObjectStore& store) { return serve(self, store, host); };
  while (start(*hosts_[host], "server", embedded::Role::server, main).wait_for_end() &&
         sleep_for(world_.chance().between(0ms, 20ms))) {
  }
}

Result<void> Cluster::serve(sim::Process& process, ObjectStore& store, std::size_t first_server) {
  Result<void> result;
  in_parallel(size() / hosts_.size(), [&](std::size_t loop) {
    const std::size_t server = first_server + loop;
    server::Config config{.listen = endpoints_[server],
                          .hostname = process.host().name(),
                          .mta_networks = {Subnet{.bits = 0}},
                          .quota_warning_levels = setup_.quota_warning_levels,
                          .access = {.allow_remote_plaintext = true},
                          .auth = setup_.auth,
                          .limits = setup_.limits,
                          .search = setup_.search,
                          .retention = setup_.retention,
                          .jobs = setup_.jobs,
                          .submissions = setup_.submissions,
                          .learning = setup_.learning,
                          .uploads = setup_.uploads,
                          .undo = setup_.undo};
    if (setup_.has_admin && loop == 0) config.admin = {.socket = admin_socket(), .interval = 1min};
    const Result<void> served = server::serve(config, process.ports(), store, [&](const auto& bound) {
      listening_[server] = &process;
      return server::until_cancelled(bound);
    });
    if (!served) result = served;
  });
  return result;
}

sim::Process& Cluster::start(sim::Host& host, const std::string& name, embedded::Role role, Main main) {
  sim::Process& process = host.start(name, [this, role, main = std::move(main)](sim::Process& self) {
    const auto observe = [&](ObjectStore& store) {
      sim::ObservedStore observed(store, world_);
      return main(self, observed);
    };
    if (setup_.backend == Backend::rados) return report_violation(world_, observe(self.rados()));
    return report_violation(world_, with_store(self.ports(), setup_.embedded, role, observe));
  });
  if (on_start_) on_start_(process);
  return process;
}

Result<void> Cluster::run_command(sim::Host& host, const std::string& name,
                                  const Deployment::Command& command) {
  const auto main = [&](sim::Process& self, ObjectStore& store) {
    return mail::Context::with(self.ports(), store, setup_.limits, command);
  };
  sim::Process& process = start(host, name, embedded::Role::first_command, main);
  if (!process.wait_for_end()) process.kill();  // It borrows from the caller.
  return process.result().value_or(fail(Errc::outcome_unknown, name + " was killed"));
}

Result<void> Cluster::run_anywhere(const std::string& name,
                                   const std::function<Result<void>(mail::Context&)>& command) {
  return run_command(*world_.chance().pick(hosts_), name, command);
}

Result<void> Cluster::reboot() {
  for (sim::Host* host : hosts_) host->power_cut();
  return wait_until_ready();
}

void Cluster::restart_with(embedded::Options options) {
  for (sim::Host* host : hosts_) host->power_cut();
  setup_.embedded = std::move(options);
}

Result<void> Cluster::wait_until_ready() {
  const Duration deadline = world_.elapsed() + 1min;
  while (!std::ranges::all_of(listening_, [](auto* process) { return process && process->alive(); })) {
    if (world_.elapsed() > deadline) return violation("the servers do not come up within a minute");
    TRY(sleep_for(10ms));
  }
  return {};
}

}  // namespace restante::scenarios
