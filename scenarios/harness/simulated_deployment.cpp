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
      : director_(director), script_(script), played_(played), injector_(director.world()) {
    // No client arms these: its own steps would change the run that they are to repeat.
    std::ranges::copy_if(script.steps, std::back_inserter(timed_), is_timed);
    std::ranges::stable_sort(timed_, {}, &Step::at);
    std::erase_if(script_.steps, is_timed);
  }

  Result<void> run() {
    // A replay lacks the steps in which clients only wait or arm faults.
    director_.world().give_precedence(director_);
    return Cluster::with(director_, script_.setup, std::bind_front(&SimulatedDeployment::on_start, this),
                         [this](Cluster& cluster) {
                           cluster_ = &cluster;
                           for (Step& fault : timed_) {
                             fault.server %= cluster.size();
                             target_of(cluster.host_of(fault.server), fault.box).timed.push_back(fault);
                           }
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
    target_of(cluster_->host_of(fault.server), fault.box == "restart" ? "server" : fault.box)
        .waiting.push_back(fault);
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
  // The processes of one name on one host. Several can run at once.
  struct Target {
    std::uint64_t steps_at(Duration now) const { return now == instant ? steps : 0; }

    Duration instant{};
    std::uint64_t steps = 0;    // In that instant.
    std::vector<Step> timed;    // By their times.
    std::vector<Step> waiting;  // For the next one to start.
  };

  static bool is_timed(const Step& step) {
    return step.is_fault() && step.at > 0 && step.in_writes == 0 && step.box != "restart" &&
           step.box != "command" && step.box != "answer";
  }

  Target& target_of(sim::Host& host, const std::string& role) { return targets_[{&host, role}]; }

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
    process.after_each_step([this, &process, &target = target_of(process.host(), role_of(process))] {
      count_step(process, target);
    });
    aim_those_for(role_of(process), process);
    if (role_of(process) != "server") aim_those_for("command", process);
  }

  // A step counts only if its process outlives it, so a fault has the same place however it was aimed.
  void count_step(sim::Process& process, Target& target) {
    const Duration now = elapsed();
    const auto is_armed = [&](const Step& fault) { return Duration(fault.at) < now; };
    for (auto it = target.timed.begin(); it != target.timed.end() && is_armed(*it);) {
      if (it->pick > 0) {
        ++it;
        continue;
      }
      strike(process, *it);
      it = target.timed.erase(it);
      if (!process.alive()) return;
    }
    for (Step& fault : target.timed | std::views::take_while(is_armed)) --fault.pick;
    target.steps = target.steps_at(now) + 1;
    target.instant = now;
  }

  void aim_those_for(const std::string& role, sim::Process& process) {
    for (const Step& fault : std::exchange(target_of(process.host(), role).waiting, {})) aim(process, fault);
  }

  void aim(sim::Process& process, const Step& fault) {
    Task task = [this, &process, fault] { strike(process, fault); };
    fault.in_writes != 0 ? process.after_writes(fault.pick, std::move(task))
                         : process.after_steps(fault.pick, std::move(task));
  }

  void strike(sim::Process& process, const Step& fault) {
    if (injector_.has_stopped()) return;
    // To strike at the same point again, it counts steps from just before this instant.
    played_.steps.push_back({.action = fault.action,
                             .box = role_of(process),
                             .pick = target_of(process.host(), role_of(process)).steps_at(elapsed()),
                             .amount = fault.amount,
                             .server = fault.server,
                             .at = static_cast<std::uint64_t>(elapsed().count()) - 1});
    injector_.inject(process, fault.action, fault.amount);
  }

  sim::Process& director_;
  Script script_;
  Played& played_;
  FaultInjector injector_;
  Cluster* cluster_ = nullptr;
  std::vector<Step> timed_;
  std::vector<sim::Process*> living_;
  std::map<std::pair<sim::Host*, std::string>, Target> targets_;
};

}  // namespace

Result<void> simulate(const Script& script, sim::Process& director, Played& played) {
  return SimulatedDeployment(director, script, played).run();
}

}  // namespace restante::scenarios
