#pragma once

#include <functional>
#include <vector>

#include "core/embedded/access.h"
#include "core/server/server.h"
#include "scenarios/nemesis.h"

namespace restante::scenarios {

enum class Backend : std::uint8_t { embedded, rados };

struct Setup {
  // Mostly with tiny limits, so that rare paths are common.
  static Setup draw(Backend backend, Random& random);

  Backend backend = Backend::embedded;
  std::size_t servers = 1;  // On RADOS each has a host. On the embedded store they are loops of one process.
  mail::Limits limits;
  embedded::Options embedded{.directory = "/mail"};
};

// Whole servers on one store, each started again whenever it ends.
class Cluster : Pinned {
 public:
  using Command = std::function<Result<void>(mail::Context&)>;
  static constexpr auth::HashCost cheap_hash{.memory_kib = 8, .passes = 1};

  // Runs `body` in the director's fiber, with the servers starting beside it.
  static Result<void> with(sim::Process& director, const Setup& setup, Nemesis* nemesis,
                           const std::function<Result<void>(Cluster&)>& body);

  std::size_t size() const { return setup_.servers; }
  const server::Endpoints& endpoints(std::size_t server) const { return endpoints_.at(server); }
  sim::Host& host_of(std::size_t server) { return *hosts_[server % hosts_.size()]; }

  // Runs `command` in a process of its own, as the command line would. Errc::outcome_unknown if it is killed.
  Result<void> run_command(const std::string& name, const Command& command);
  Result<void> add_user(const std::string& name, const std::string& password);

  // Cuts the power of every host, and waits until all servers listen again.
  Result<void> reboot();
  Result<void> wait_until_ready();

 private:
  Cluster(sim::World& world, Setup setup, Nemesis* nemesis);
  void supervise(std::size_t host);
  Result<void> serve(sim::Process& process, ObjectStore& store, std::size_t first_server);
  sim::Process& start(sim::Host& host, const std::string& name, embedded::Role role,
                      std::function<Result<void>(sim::Process&, ObjectStore&)> main);

  sim::World& world_;
  Setup setup_;
  Nemesis* nemesis_;
  std::vector<sim::Host*> hosts_;
  std::vector<server::Endpoints> endpoints_;
  std::vector<sim::Process*> listening_;  // For each server, the last process that got so far.
};

}  // namespace restante::scenarios
