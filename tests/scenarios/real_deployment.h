#pragma once

#include <sys/types.h>

#include "real/machine.h"
#include "real/rados_cluster.h"
#include "scenarios/harness/deployment.h"
#include "tests/support/temp_directory.h"

namespace restante::scenarios {

// Plays a script against real server processes on loopback. Commands run in the test's own process, and every
// fault is a kill -9 of the server.
class RealDeployment final : public Deployment {
 public:
  struct Options {
    std::string program;
    std::optional<real::RadosOptions> ceph;  // Else one server on an embedded store.
    std::size_t servers = 1;
    std::string fault;  // For RESTANTE_FAULT, until the servers have settled.
    bool keeps_removed_mail = true;
  };

  RealDeployment(real::Machine& machine, Options options);
  ~RealDeployment() override;

  Result<void> play(const Script& script, const std::string& prefix);
  int deaths() const { return deaths_; }
  std::string log() const;

  const Ports& ports() override { return machine_.ports(); }
  const server::Endpoints& endpoints(std::size_t server) override { return servers_.at(server).endpoints; }
  Result<void> run_command(std::size_t server, const std::string& name, const Command& command) override;
  Result<void> wait_until_ready() override;
  void begin_faults() override {}
  void arm(const Step& fault) override;
  Result<void> settle() override;

 private:
  struct Server {
    pid_t id = 0;
    server::Endpoints endpoints;
  };

  void start(Server& server);
  void restart_the_dead();
  static void end(Server& server);

  real::Machine& machine_;
  Options options_;
  TempDirectory directory_;
  std::unique_ptr<ObjectStore> rados_;
  std::vector<Server> servers_;
  TaskGroup background_;
  TaskGroup faults_;
  int deaths_ = 0;
};

}  // namespace restante::scenarios
