#include "scenarios/cluster.h"
#include "scenarios/play.h"
#include "scenarios/scenario.h"
#include "scenarios/strike.h"
#include "sim/host.h"

namespace restante::scenarios {
namespace {

class SimulatedStage final : public Stage {
 public:
  SimulatedStage(sim::Process& director, const Script& script)
      : director_(director), script_(script), striker_(director.world()) {}

  Result<void> run() {
    return Cluster::with(director_, script_.setup, std::bind_front(&SimulatedStage::on_start, this),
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

  void arm(const Step& strike) override {
    const std::string& host = cluster_->host_of(strike.server).name();
    if (strike.box == "server" && servers_.at(host)->alive()) return aim(*servers_.at(host), strike);
    waiting_[{host, strike.box == "command"}].push_back(strike);
  }

  Result<void> settle() override {
    striker_.relent();
    TRY(cluster_->reboot());
    return sleep_for(3h);
  }

 private:
  void on_start(sim::Process& process) {
    const bool is_command = !process.name().ends_with("/server");
    if (!is_command) servers_[process.host().name()] = &process;
    for (const Step& strike : std::exchange(waiting_[{process.host().name(), is_command}], {}))
      aim(process, strike);
  }

  void aim(sim::Process& process, const Step& strike) {
    process.after_steps(strike.pick,
                        [this, &process, strike] { striker_.strike(process, strike.action, strike.amount); });
  }

  sim::Process& director_;
  const Script& script_;
  Striker striker_;
  Cluster* cluster_ = nullptr;
  std::map<std::string, sim::Process*> servers_;                       // By host.
  std::map<std::pair<std::string, bool>, std::vector<Step>> waiting_;  // For a host's next server or command.
};

}  // namespace

Result<void> simulate(const Script& script, sim::Process& director) {
  return SimulatedStage(director, script).run();
}

}  // namespace restante::scenarios
