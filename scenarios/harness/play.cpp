#include "scenarios/harness/play.h"

#include "core/mail/account/registry.h"
#include "core/mail/account/settings.h"
#include "scenarios/checks/audit.h"
#include "scenarios/clients/client.h"
#include "scenarios/clients/commands.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

using Action = Step::Action;

class Play {
 public:
  Play(const Script& script, Deployment& deployment)
      : script_(script), deployment_(deployment), shared_{deployment} {}

  Result<void> run(const std::string& prefix) {
    TRY(deployment_.wait_until_ready());
    while (shared_.users.size() < script_.users) TRY(add_user(prefix + std::to_string(shared_.users.size())));
    std::map<std::uint64_t, std::vector<Step>> by_client;
    for (Step step : script_.steps) {
      step.server %= script_.setup.servers;
      step.user %= script_.users;
      by_client[step.client].push_back(step);
    }
    deployment_.begin_faults();
    TaskGroup clients;
    for (const auto& entry : by_client) clients.spawn([&] { act(entry.second); });
    clients.join();
    TRY(verdict_);
    TRY(deployment_.settle());
    return check_at_rest();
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

  void act(const std::vector<Step>& steps) {
    const std::string who = fmt::format("client{}", steps.front().client);
    Client client(shared_, who);
    for (const Step& step : steps) {
      if (!sleep_for(1us * static_cast<std::int64_t>(step.wait)) || !verdict_) return;
      deployment_.note(who, (step.is_fault() ? "arms " : "asks ") + step.text());
      if (step.is_fault()) {
        deployment_.arm(step);
        continue;
      }
      const Result<void> taken =
          step.action < Action::deliver_many ? client.take(step) : take_command(shared_, step);
      deployment_.note(who, taken ? "is answered" : "fails: " + taken.error().message);
      if (failed_with(taken, Errc::corrupt) && verdict_) verdict_ = taken;
      if (!taken) (void)sleep_for(20ms);
    }
  }

  Result<void> check_at_rest() {
    // Mail must be readable before any repair, and repair must change no answer.
    for (std::size_t user = 0; user < script_.users; ++user) {
      if (shared_.users[user].purge.asked == unanswered) TRY(read_everything(user));
    }
    TRY(repair());
    for (std::size_t user = 0; user < script_.users; ++user) {
      const Result<void> checked = check_user(user);
      if (!checked) return fail(shared_.users[user].name, checked.error());
    }
    return {};
  }

  // A sweep that was interrupted knows only what it had listed by then, so it takes two, and a third to look.
  Result<void> repair() {
    for (int round = 0; round < 4; ++round) {
      if (TRY(maintain(deployment_, {.action = Action::sweep, .pick = round == 0 ? 1U : 0U})) == 0 &&
          round > 0)
        return {};
    }
    return violation("repair does not come to an end");
  }

  Result<void> read_everything(std::size_t user) {
    Client client(shared_);
    TRY(client.take({.action = Action::list, .user = user}));
    const std::set<std::string> names = shared_.users[user].history.name_requests.back().names;
    for (const std::string& name : names)
      TRY(client.take({.action = Action::fetch, .box = name, .user = user}));
    return {};
  }

  Result<void> check_user(std::size_t number) {
    User& user = shared_.users[number];
    bool is_purged = false;
    TRY(deployment_.run_command(0, "audit", [&](mail::Context& context) -> Result<void> {
      mail::Account account(context, user.account);
      is_purged = TRY(account.read_header()).closed;
      TRY(audit_account(context, user.account));
      return is_purged ? Result<void>() : user.mirror.check(account);
    }));
    if (is_purged ? user.purge.asked == unanswered : user.purge.is_answered())
      return violation("the purge does not match its answer");
    if (is_purged) user.history.forget_from(user.purge.asked);
    for (std::size_t server = 0; server < script_.setup.servers && !is_purged; ++server) {
      TRY(Client(shared_).take({.action = Action::deliver, .server = server, .user = number}));
      if (script_.quota > 0) TRY(sleep_for(100ms));  // Until it is recorded, the quota could not be told.
    }
    const Moment at_rest = shared_.now();
    if (!is_purged) TRY(read_everything(number));
    TRY(judge_names(user.history));
    TRY(judge_messages(user.history));
    if (is_purged) return {};
    TRY(judge_totals(user.history, at_rest));
    return check_quota(user.history, at_rest, number == 0 ? script_.quota : 0);
  }

  // Where mail only ever arrives, the end shows whether each bounce was right.
  Result<void> check_quota(const History& history, Moment at_rest, std::uint64_t quota) const {
    const auto may_remove = [](const Step& step) {
      return step.action >= Action::expunge && step.action <= Action::deliver_many;
    };
    if (quota > 0 && std::ranges::any_of(script_.steps, may_remove)) return {};
    std::uint64_t messages = 0;
    for (const History::Listing& listing : history.listings)
      messages += listing.span.asked >= at_rest ? listing.messages.size() : 0;
    const bool has_bounced = std::ranges::any_of(history.arrivals, [](const auto& it) {
      return it.refused && it.kind < History::Arrival::Kind::copy;
    });
    if (quota > 0 && messages > quota) return violation("the quota has been passed");
    if (has_bounced && (quota == 0 || messages < quota))
      return violation("mail bounced while there was room");
    return {};
  }

  const Script& script_;
  Deployment& deployment_;
  ScriptState shared_;
  Result<void> verdict_;
};

}  // namespace

Result<void> play(const Script& script, Deployment& deployment, const std::string& prefix) {
  return Play(script, deployment).run(prefix);
}

}  // namespace restante::scenarios
