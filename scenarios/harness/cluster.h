#pragma once

#include <functional>
#include <vector>

#include "core/embedded/access.h"
#include "core/server/server.h"
#include "scenarios/harness/deployment.h"
#include "sim/process.h"

namespace restante::scenarios {

// Whole servers on one store, each started again whenever it ends.
class Cluster : Pinned {
 public:
  using OnStart = std::function<void(sim::Process&)>;
  using Main = std::function<Result<void>(sim::Process&, ObjectStore&)>;

  // Runs `body` in the director's fiber, with the servers starting beside it.
  static Result<void> with(sim::Process& director, const Setup& setup, OnStart on_start,
                           const std::function<Result<void>(Cluster&)>& body);

  const Setup& setup() const { return setup_; }
  std::size_t size() const { return setup_.servers; }
  const server::Endpoints& endpoints(std::size_t server) const { return endpoints_.at(server); }
  static Endpoint admin_socket() { return {.path = "/admin.socket"}; }  // On each host.
  sim::Host& host_of(std::size_t server) { return *hosts_[server % hosts_.size()]; }

  // Runs `command` in a process of its own, as the command line would. Errc::outcome_unknown if it is killed.
  Result<void> run_command(sim::Host& host, const std::string& name, const Deployment::Command& command);
  Result<void> run_anywhere(const std::string& name,
                            const std::function<Result<void>(mail::Context&)>& command);

  // Cuts the power of every host, and waits until all servers listen again.
  Result<void> reboot();
  Result<void> wait_until_ready();
  bool is_listening(std::size_t server) const {
    return listening_[server] != nullptr && listening_[server]->alive();
  }
  // Cuts the power too, and does not wait.
  void restart_with(embedded::Options options);

 private:
  Cluster(sim::World& world, Setup setup, OnStart on_start);
  void supervise(std::size_t host);
  Result<void> serve(sim::Process& process, ObjectStore& store, std::size_t first_server);
  sim::Process& start(sim::Host& host, const std::string& name, embedded::Role role, Main main);

  sim::World& world_;
  Setup setup_;
  OnStart on_start_;
  std::vector<sim::Host*> hosts_;
  std::vector<server::Endpoints> endpoints_;
  std::vector<sim::Process*> listening_;  // For each server, the last process that got so far.
};

}  // namespace restante::scenarios
