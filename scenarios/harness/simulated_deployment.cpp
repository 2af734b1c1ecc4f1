#include "scenarios/harness/cluster.h"
#include "scenarios/harness/fault_injector.h"
#include "scenarios/harness/play.h"
#include "scenarios/scenario.h"
#include "sim/host.h"

namespace restante::scenarios {
namespace {

class SimulatedDeployment final : public Deployment {
 public:
  SimulatedDeployment(sim::Process& director, const Script& script)
      : director_(director), script_(script), injector_(director.world()) {}

  Result<void> run() {
    return Cluster::with(director_, script_.setup, std::bind_front(&SimulatedDeployment::on_start, this),
                         [this](Cluster& cluster) {
                           cluster_ = &cluster;
                           return play(script_, *this, "user");
                         });
  }

  const Ports& ports() override { return director_.ports(); }
  const server::Endpoints& endpoints(std::size_t server) override { return cluster_->endpoints(server); }
  Result<void> run_command(std::size_t server, const std::string& name, const Command& command) override {
    return cluster_->run_command(cluster_->host_of(server), name, command);
  }
  Result<void> wait_until_ready() override { return cluster_->wait_until_ready(); }
  void begin_faults() override { director_.world().odds() = script_.odds; }
  void note(std::string_view who, std::string_view what) override { director_.world().note(who, "{}", what); }

  void arm(const Step& fault) override {
    const std::string& host = cluster_->host_of(fault.server).name();
    if (fault.box == "server" && servers_.at(host)->alive()) return aim(*servers_.at(host), fault);
    waiting_[{host, fault.box == "command"}].push_back(fault);
  }

  Result<void> settle() override {
    injector_.stop_faults();
    TRY(cluster_->reboot());
    return sleep_for(3h);
  }

 private:
  void on_start(sim::Process& process) {
    const bool is_command = !process.name().ends_with("/server");
    if (!is_command) servers_[process.host().name()] = &process;
    for (const Step& fault : std::exchange(waiting_[{process.host().name(), is_command}], {}))
      aim(process, fault);
  }

  void aim(sim::Process& process, const Step& fault) {
    process.after_steps(fault.pick,
                        [this, &process, fault] { injector_.inject(process, fault.action, fault.amount); });
  }

  sim::Process& director_;
  const Script& script_;
  FaultInjector injector_;
  Cluster* cluster_ = nullptr;
  std::map<std::string, sim::Process*> servers_;                       // By host.
  std::map<std::pair<std::string, bool>, std::vector<Step>> waiting_;  // For a host's next server or command.
};

}  // namespace

Result<void> simulate(const Script& script, sim::Process& director) {
  return SimulatedDeployment(director, script).run();
}

}  // namespace restante::scenarios
