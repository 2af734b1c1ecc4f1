#include <ranges>

#include "scenarios/harness/cluster.h"
#include "scenarios/harness/fault_injector.h"
#include "scenarios/harness/play.h"
#include "scenarios/scenario.h"
#include "sim/host.h"

namespace restante::scenarios {
namespace {

class SimulatedDeployment final : public Deployment {
 public:
  SimulatedDeployment(sim::Process& director, const Script& script, Played& played)
      : director_(director), script_(script), played_(played), injector_(director.world()) {}

  Result<void> run() {
    return Cluster::with(director_, script_.setup, std::bind_front(&SimulatedDeployment::on_start, this),
                         [this](Cluster& cluster) {
                           cluster_ = &cluster;
                           return play(script_, *this, "user", played_);
                         });
  }

  const Ports& ports() override { return director_.ports(); }
  const server::Endpoints& endpoints(std::size_t server) override { return cluster_->endpoints(server); }
  Result<void> run_command(std::size_t server, const std::string& name, const Command& command) override {
    return cluster_->run_command(cluster_->host_of(server), name, command);
  }
  Result<void> wait_until_ready() override { return cluster_->wait_until_ready(); }
  void begin_faults() override { director_.world().odds() = script_.odds; }
  Duration elapsed() override { return director_.world().elapsed(); }
  void act_as(std::string_view client) override { director_.world().act_as(client); }
  void note(std::string_view who, std::string_view what) override { director_.world().note(who, "{}", what); }

  bool is_in_service(std::size_t server) override {
    sim::Process* process = newest(server, "server");
    const auto [mute_until, deaf_until] = cluster_->host_of(server).partition();
    return cluster_->is_listening(server) && process != nullptr && !process->is_paused() &&
           std::max({mute_until, deaf_until, injector_.full_until()}) <= elapsed();
  }

  void arm(const Step& fault) override {
    if (sim::Process* process = newest(fault.server, fault.box)) return aim(*process, fault);
    waiting_[{&cluster_->host_of(fault.server), fault.box == "restart" ? "server" : fault.box}].push_back(
        fault);
  }

  void has_answered(std::size_t server, const std::string& name) override {
    if (sim::Process* process = newest(server, name)) aim_those_for("answer", *process);
  }

  Result<void> settle() override {
    TRY(sleep_for(1us));  // An instant of its own, whatever the clients have done in their last.
    director_.world().begin_phase("peace");
    injector_.stop_faults();
    TRY(cluster_->reboot());
    return sleep_for(3h);
  }

 private:
  static std::string role_of(const sim::Process& process) {
    return process.name().substr(process.name().find('/') + 1);
  }

  sim::Process* newest(std::size_t server, const std::string& role) {
    for (sim::Process* process : living_ | std::views::reverse) {
      if (process->alive() && &process->host() == &cluster_->host_of(server) && role_of(*process) == role)
        return process;
    }
    return nullptr;
  }

  void on_start(sim::Process& process) {
    std::erase_if(living_, [](const sim::Process* it) { return !it->alive(); });
    living_.push_back(&process);
    aim_those_for(role_of(process), process);
    if (role_of(process) != "server") aim_those_for("command", process);
  }

  void aim_those_for(const std::string& target, sim::Process& process) {
    for (const Step& fault : std::exchange(waiting_[{&process.host(), target}], {})) aim(process, fault);
  }

  void aim(sim::Process& process, const Step& fault) {
    Task strike = [this, &process, fault] {
      if (injector_.has_stopped()) return;
      // To strike at the same point again, it is armed just before this instant, by a client of its own.
      played_.steps.push_back({.action = fault.action,
                               .box = role_of(process),
                               .pick = process.steps_in_this_instant() - 1,
                               .amount = fault.amount,
                               .client = first_fault_client + struck_++,
                               .server = fault.server,
                               .at = static_cast<std::uint64_t>(elapsed().count()) - 1});
      injector_.inject(process, fault.action, fault.amount);
    };
    fault.in_writes != 0 ? process.after_writes(fault.pick, std::move(strike))
                         : process.after_steps(fault.pick, std::move(strike));
  }

  static constexpr std::uint64_t first_fault_client = 100;

  sim::Process& director_;
  const Script& script_;
  Played& played_;
  FaultInjector injector_;
  Cluster* cluster_ = nullptr;
  std::uint64_t struck_ = 0;
  std::vector<sim::Process*> living_;
  std::map<std::pair<sim::Host*, std::string>, std::vector<Step>> waiting_;  // By their targets.
};

}  // namespace

Result<void> simulate(const Script& script, sim::Process& director, Played& played) {
  return SimulatedDeployment(director, script, played).run();
}

}  // namespace restante::scenarios
