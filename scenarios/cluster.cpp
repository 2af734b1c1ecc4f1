#include "scenarios/cluster.h"

#include <algorithm>

#include "scenarios/scenario.h"
#include "sim/host.h"
#include "sim/observed_store.h"

namespace restante::scenarios {

Setup Setup::draw(Backend backend, Random& random) {
  Setup setup{.backend = backend, .servers = random.between(2, 3)};
  if (random.one_in(8)) return setup;
  const auto up_to = [&](unsigned bits) { return static_cast<std::uint32_t>(draw_magnitude(random, bits)); };
  mail::Limits& limits = setup.limits;
  limits.chunk_bytes = 200 * up_to(5);
  limits.shard_uids = up_to(4);
  limits.directory_shards = up_to(2);
  limits.fold_at = up_to(3);
  limits.max_tail = limits.fold_at + up_to(3) - 1;
  limits.log_entries = random.one_in(4) ? up_to(3) : limits.log_entries;
  limits.cached_objects = up_to(4);
  limits.linger = 100us * up_to(9);
  setup.embedded.reserve_bytes = 64 << 10;
  setup.embedded.inline_bytes = 64UZ * up_to(6);
  setup.embedded.backlog_bytes = 4096UZ * up_to(8);
  setup.embedded.tidy_delay = 1ms * up_to(8);
  return setup;
}

Cluster::Cluster(sim::World& world, Setup setup, Nemesis* nemesis)
    : world_(world), setup_(std::move(setup)), nemesis_(nemesis), listening_(setup_.servers) {
  while (hosts_.size() < (setup_.backend == Backend::rados ? size() : 1)) {
    hosts_.push_back(&world.add_host(fmt::format("mail{}", hosts_.size())));
  }
  for (std::size_t server = 0; server < size(); ++server) {
    const auto at = [&](std::size_t port) {
      return Endpoint{host_of(server).name(), static_cast<std::uint16_t>(port + server)};
    };
    endpoints_.push_back({.imap = at(1430), .lmtp = at(2400)});
  }
}

Result<void> Cluster::with(sim::Process& director, const Setup& setup, Nemesis* nemesis,
                           const std::function<Result<void>(Cluster&)>& body) {
  Cluster cluster(director.world(), setup, nemesis);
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
    const server::Config config{.listen = endpoints_[server],
                                .hostname = process.host().name(),
                                .allow_remote_plaintext = true,
                                .hash_cost = cheap_hash,
                                .limits = setup_.limits};
    const Result<void> served = server::serve(config, process.ports(), store, [&](const auto& bound) {
      listening_[server] = &process;
      return server::until_cancelled(bound);
    });
    if (!served) result = served;
  });
  return result;
}

sim::Process& Cluster::start(sim::Host& host, const std::string& name, embedded::Role role,
                             std::function<Result<void>(sim::Process&, ObjectStore&)> main) {
  sim::Process& process = host.start(name, [this, role, main = std::move(main)](sim::Process& self) {
    const auto observe = [&](ObjectStore& store) {
      sim::ObservedStore observed(store, world_);
      return main(self, observed);
    };
    return report_violation(world_, setup_.backend == Backend::rados
                                        ? observe(self.rados())
                                        : embedded::with_store(self.ports(), setup_.embedded, role, observe));
  });
  if (nemesis_ != nullptr) nemesis_->haunt(process);
  return process;
}

Result<void> Cluster::run_command(const std::string& name, const Command& command) {
  sim::Process& process = start(*world_.chance().pick(hosts_), name, embedded::Role::first_command,
                                [&](sim::Process& self, ObjectStore& store) {
                                  return mail::Context::with(self.ports(), store, setup_.limits, command);
                                });
  if (!process.wait_for_end()) process.kill();  // It borrows from the caller.
  return process.result().value_or(fail(Errc::outcome_unknown, name + " was killed"));
}

Result<void> Cluster::add_user(const std::string& name, const std::string& password) {
  return run_command("user-add", [&](mail::Context& context) -> Result<void> {
    std::string hash = TRY(auth::hash_password(password, cheap_hash, context.ports().random));
    TRY(mail::Directory(context).add(name, std::move(hash)));
    return {};
  });
}

Result<void> Cluster::reboot() {
  for (sim::Host* host : hosts_) host->power_cut();
  return wait_until_ready();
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
