#include "scenarios/harness/play.h"

#include <deque>

#include "core/mail/account/registry.h"
#include "core/mail/account/settings.h"
#include "io/wait_queue.h"
#include "scenarios/checks/final_check.h"
#include "scenarios/clients/client.h"
#include "scenarios/clients/commands.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

using Action = Step::Action;

class Play {
 public:
  Play(const Script& script, Deployment& deployment, Played& played)
      : script_(script), deployment_(deployment), played_(played), shared_{deployment} {}

  Result<void> run(const std::string& prefix) {
    TRY(deployment_.wait_until_ready());
    while (shared_.users.size() < script_.users) TRY(add_user(prefix + std::to_string(shared_.users.size())));
    std::map<std::uint64_t, std::vector<Step>> by_client;
    for (Step step : script_.steps) {
      step.server %= script_.setup.servers;
      step.user %= script_.users;
      if (step.action < Action::step) by_client[step.client].push_back(step);
    }
    deployment_.begin_faults();
    TaskGroup clients;
    TaskGroup followers;
    for (const auto& entry : by_client)
      (entry.second.front().has(follows) ? followers : clients).spawn([&] { act(entry.second); });
    clients.join();
    is_over_ = true;
    step_begins_.wake_all();
    followers.join();
    TRY(verdict_);
    if (script_.calm != 0 && !has_given_up_) TRY(check_nothing_is_left());
    TRY(deployment_.settle());
    clients_.clear();
    return check_at_rest(script_, shared_);
  }

 private:
  Result<void> add_user(const std::string& name) {
    User& user = shared_.users.emplace_back(User{.name = name});
    return deployment_.run_command(0, "user-add", [&](mail::Context& context) -> Result<void> {
      user.account = TRY(mail::Directory(context).add(
                             name, TRY(hash_password(password, cheap_hash, context.ports().random))))
                         .account;
      mail::Account account(context, user.account);
      for (const char* mailbox : lasting_mailboxes)
        TRY(tolerate(Errc::exists, create_mailbox(account, mailbox)));
      if (shared_.users.size() == 1) TRY(set_quota(account, {.messages = script_.quota}));
      return user.mirror.follow(account);
    });
  }

  Result<void> check_nothing_is_left() {
    TRY(sleep_for(1min));
    return without_value(maintain(deployment_, {.action = Action::sweep}, true));
  }

  void act(const std::vector<Step>& steps) {
    const std::string who = fmt::format("client{}", steps.front().client);
    deployment_.act_as(who);
    Client& client = clients_.emplace_back(shared_, who);
    // So that the order in which they begin does not depend on how many there are.
    if (steps.front().at == 0) (void)sleep_for(Duration(1 + steps.front().client));
    std::set<std::uint64_t> purged;  // Users, as this client has found.
    for (const Step& planned : steps) {
      if (!wait_for_turn(planned)) return;
      if (planned.is_fault()) {
        deployment_.arm(planned);
      } else if (!purged.contains(planned.user) && failed_with(take(planned, client, who), Errc::denied)) {
        purged.insert(planned.user);
      }
    }
  }

  // False if its client is to stop.
  bool wait_for_turn(const Step& step) {
    if (step.has(follows) && (is_over_ || !step_begins_.wait() || is_over_)) return false;
    const Duration wait = step.at > 0 ? Duration(step.at) - deployment_.elapsed() : Duration(step.wait);
    return (wait <= 0s || sleep_for(wait)) && verdict_;
  }

  Result<void> take(const Step& planned, Client& client, const std::string& who) {
    Step& step = played_.steps.emplace_back(pinned(planned));
    deployment_.note(who, fmt::format("begins to {}", step.verb()));
    if (!planned.has(follows)) step_begins_.wake_all();
    const bool is_command = step.action >= Action::deliver_many;
    Result<void> taken = is_command ? take_command(shared_, step, who) : client.take(step);
    deployment_.note(who, taken ? "is done" : "fails: " + taken.error().message);
    const bool is_outrun = failed_with(taken, Errc::cancelled) || failed_with(taken, Errc::busy);
    has_given_up_ = has_given_up_ || (step.action == Action::deliver_many && is_outrun);
    if (!is_command) count(step, taken.has_value(), client.has_picked(step));
    if (!is_command && taken) deployment_.has_answered(step.server, "server");
    if (failed_with(taken, Errc::corrupt) && verdict_) verdict_ = taken;
    if (!taken) (void)sleep_for(20ms);
    return taken;
  }

  Step pinned(Step step) {
    if (step.has(roams)) step.server = wait_for_service(step.server);
    // A script could not tell which of two steps at one time came first.
    while (last_beginning_ > 0s && deployment_.elapsed() == last_beginning_ && sleep_for(Duration(1))) {
    }
    last_beginning_ = deployment_.elapsed();
    step.habits &= ~std::uint64_t{roams | follows};
    step.wait = 0;
    step.at = static_cast<std::uint64_t>(deployment_.elapsed().count());
    return step;
  }

  // The first server from `usual` on that is in service.
  std::uint64_t wait_for_service(std::uint64_t usual) {
    for (Duration pause = 5ms; pause < 6h; pause *= 2) {
      for (std::uint64_t i = 0; i < script_.setup.servers; ++i) {
        const std::uint64_t server = (usual + i) % script_.setup.servers;
        if (deployment_.is_in_service(server)) return server;
      }
      if (!sleep_for(pause)) break;
    }
    return usual;
  }

  void count(const Step& step, bool is_done, bool has_picked) {
    const bool aims = step.action >= Action::set_flags && step.action <= Action::move;
    const bool hits = aims && has_picked;
    const auto one_if = [](bool holds) { return holds ? 1UL : 0UL; };
    played_.counts += {1, one_if(!is_done), one_if(aims), one_if(hits), one_if(is_done && aims == hits)};
  }

  const Script& script_;
  Deployment& deployment_;
  Played& played_;
  ScriptState shared_;
  // They stay connected: a script does not say when a client has ended, so a replay could not hang up then.
  std::deque<Client> clients_;
  Result<void> verdict_;
  WaitQueue step_begins_;
  Duration last_beginning_{};  // Always 0 with real processes.
  bool is_over_ = false;
  // A delivery into several mailboxes has lost so many races, to expunges or for room in a tail, that it has
  // left the rest to a later cleaner.
  bool has_given_up_ = false;
};

}  // namespace

StepCounts& StepCounts::operator+=(const StepCounts& other) {
  taken += other.taken;
  failed += other.failed;
  aimed += other.aimed;
  hit += other.hit;
  useful += other.useful;
  return *this;
}

Result<void> play(const Script& script, Deployment& deployment, const std::string& prefix, Played& played) {
  return Play(script, deployment, played).run(prefix);
}

}  // namespace restante::scenarios
