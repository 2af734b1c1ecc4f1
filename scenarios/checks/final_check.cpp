#include "scenarios/checks/final_check.h"

#include "scenarios/checks/audit.h"
#include "scenarios/clients/client.h"
#include "scenarios/clients/commands.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

class FinalCheck {
 public:
  FinalCheck(const Script& script, ScriptState& shared)
      : script_(script), deployment_(shared.deployment), shared_(shared) {}

  Result<void> run() {
    deployment_.act_as("auditor");
    for (User& user : shared_.users) user.history.settled = shared_.now();
    // Mail must be readable before any repair, and repair must change no answer.
    for (std::size_t user = 0; user < script_.users; ++user) {
      if (shared_.users[user].purge.asked == unanswered) TRY(read_everything(user));
    }
    TRY(repair());
    for (User& user : shared_.users) user.history.repaired = shared_.now();
    for (std::size_t user = 0; user < script_.users; ++user) {
      const Result<void> checked = check_user(user);
      if (!checked) return fail(shared_.users[user].name, checked.error());
    }
    return {};
  }

 private:
  using Action = Step::Action;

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
    Step list{.action = Action::list, .user = user};
    TRY(client.take(list));
    const std::set<std::string> names = shared_.users[user].history.name_requests.back().names;
    for (const std::string& name : names) {
      Step fetch{.action = Action::fetch, .box = name, .user = user};
      TRY(client.take(fetch));
    }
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
      Step deliver{.action = Action::deliver, .server = server, .user = number};
      TRY(Client(shared_).take(deliver));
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

  // All the mail that had been sent by then would have had room.
  static bool has_bounced_early(const History& history, std::uint64_t quota) {
    return std::ranges::any_of(history.arrivals, [&](const History::Arrival& bounced) {
      const auto may_count = [&](const History::Arrival& it) {
        return it.span.asked < bounced.span.answered && (!it.refused || it.letter == bounced.letter);
      };
      return bounced.refused && bounced.kind < History::Arrival::Kind::copy &&
             std::cmp_less_equal(std::ranges::count_if(history.arrivals, may_count), quota);
    });
  }

  // Where mail only ever arrives, the end shows whether each bounce was right.
  Result<void> check_quota(const History& history, Moment at_rest, std::uint64_t quota) const {
    const auto may_remove = [](const Step& step) {
      return step.action >= Action::expunge && step.action <= Action::deliver_many;
    };
    if (has_bounced_early(history, quota)) return violation("mail bounced before the quota could be full");
    if (quota > 0 && std::ranges::any_of(script_.steps, may_remove)) return {};
    std::uint64_t messages = 0;
    for (const History::Listing& listing : history.listings)
      messages += listing.span.asked >= at_rest && listing.is_whole() ? listing.messages.size() : 0;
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
  ScriptState& shared_;
};

}  // namespace

Result<void> check_at_rest(const Script& script, ScriptState& shared) {
  return FinalCheck(script, shared).run();
}

}  // namespace restante::scenarios
