#include "scenarios/clients/commands.h"

#include "core/mail/account/registry.h"
#include "core/mail/write/recovery.h"
#include "core/mail/write/upload.h"
#include "core/server/maintenance.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

using Action = Step::Action;
using Arrival = History::Arrival;

Result<void> deliver_many(ScriptState& shared, Step& step, User& user, std::string_view client) {
  const std::uint64_t letter = shared.write_letter(step);
  shared.deployment.note(client, fmt::format("sends letter {}", letter));
  std::vector<Arrival*> arrivals;
  for (std::size_t i = 0; i < lasting_mailboxes.size(); ++i) {
    if ((step.pick >> i & 1) == 0) continue;
    arrivals.push_back(&user.history.arrivals.emplace_back(
        Arrival{{shared.now()}, Arrival::Kind::one_of_many, letter, lasting_mailboxes.at(i)}));
  }
  if (arrivals.empty()) return {};
  return shared.deployment.run_command(step.server, "deliver", [&](mail::Context& context) -> Result<void> {
    mail::Account account(context, user.account);
    std::vector<mail::MailboxId> ids;
    ids.reserve(arrivals.size());
    for (const Arrival* arrival : arrivals) ids.push_back(TRY(find_mailbox(account, arrival->mailbox)).id);
    mail::Upload upload(context, {user.account, ids.back()}, ids);
    upload.write(shared.letters.text(letter));
    const auto receipt = upload.commit({}, {}).front();
    TRY(tolerate(Errc::over_quota, receipt));
    for (Arrival* arrival : arrivals) {
      arrival->span.answered = shared.now();
      arrival->refused = !receipt;
      if (receipt) user.stocked.insert(arrival->mailbox);
    }
    shared.deployment.note(
        client, fmt::format("is told that letter {} is {}", letter, receipt ? "stored" : "over quota"));
    shared.deployment.has_answered(step.server, "deliver");
    return {};
  });
}

Result<void> purge(ScriptState& shared, const Step& step, User& user) {
  user.purge.asked = std::min(user.purge.asked, shared.now());
  return shared.deployment.run_command(step.server, "purge", [&](mail::Context& context) -> Result<void> {
    TRY(server::purge(context, user.name));
    user.purge.answered = std::min(user.purge.answered, shared.now());
    return {};
  });
}

}  // namespace

bool is_left_by_crashes(std::string_view kind) {
  return kind.starts_with("unfinished_") || kind == "stray_holder" || kind == "remnant" ||
         kind == "unchecked";
}

Result<std::uint64_t> maintain(Deployment& deployment, const Step& step, bool was_calm) {
  server::Maintenance options{.sweeps = step.action == Action::sweep,
                              .checks_store = step.pick > 0,
                              .scrub = {.grace = 1s * static_cast<std::int64_t>(step.amount)}};
  options.sweep = {.names_per_run = 32, .partitions = 2};
  Result<void> verdict;
  repair::Report report(step.action != Action::dry_scrub, [&](const repair::Finding& it) {
    deployment.note("scrub", fmt::format("{} {} of {}: {}", it.repaired ? "repairs" : "leaves", it.kind,
                                         it.account, it.detail));
    // A fold that a rival has overtaken can bring back a shard that is no longer needed.
    const bool is_shard =
        it.kind == "remnant" && it.detail.starts_with("mailbox/") && std::ranges::count(it.detail, '/') > 1;
    if (was_calm ? !is_shard : !is_left_by_crashes(it.kind))
      verdict = violation("the scrub finds {}: {}", it.kind, it.detail);
  });
  const Result<void> done = deployment.run_command(step.server, "scrub", [&](mail::Context& context) {
    return server::maintain(context, options, report);
  });
  TRY(verdict);
  TRY(done);
  return report.found();
}

Result<void> take_command(ScriptState& shared, Step& step, std::string_view client) {
  User& user = shared.users.at(step.user);
  if (step.action == Action::deliver_many) return deliver_many(shared, step, user, client);
  if (step.action == Action::purge) return purge(shared, step, user);
  if (step.action == Action::follow_log) {
    return shared.deployment.run_command(step.server, "follow", [&](mail::Context& context) {
      mail::Account account(context, user.account);
      return user.mirror.follow(account);
    });
  }
  if (step.action == Action::clean) {
    return shared.deployment.run_command(step.server, "clean", [&](mail::Context& context) -> Result<void> {
      mail::Account account(context, user.account);
      const auto intents = TRY(account.list<mail::Intent>(mail::account_key::intents));
      return intents.empty() ? Result<void>()
                             : resolve_intent(account, intents[step.pick % intents.size()].id);
    });
  }
  TRY(maintain(shared.deployment, step));
  return {};
}

}  // namespace restante::scenarios
