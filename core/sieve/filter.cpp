#include "core/sieve/filter.h"

#include "core/sieve/addresses.h"
#include "core/sieve/run.h"

namespace restante::sieve {
namespace {

// It stands for a fileinto "INBOX" too. That one's flags win, unless an explicit keep comes later.
void merge_inbox_into_keep(std::vector<Action>& actions) {
  const auto kept = std::ranges::find(actions, Action::Kind::keep, &Action::kind);
  const auto filed = std::ranges::find_if(actions, [](const Action& it) {
    return it.kind == Action::Kind::fileinto && it.filing.value().is_inbox();
  });
  if (filed == actions.end()) return;
  if (filed > kept || kept->place.empty()) kept->filing.value().flags = filed->filing.value().flags;
  kept->filing.value().mailbox = filed->filing.value().mailbox;
  actions.erase(filed);
}

}  // namespace

std::string original_recipient_of(const Message& message, const Options& options) {
  if (options.original_recipient_field.empty()) return "";
  const Result<Address> address =
      parse_address(message.header()->first(options.original_recipient_field).value());
  return address ? address->spec() : "";
}

Result<Outcome> filter(std::span<const Link> scripts, Message& message, const Situation& situation,
                       const Options& options, Host& host) {
  Run run(message, situation, options, host);
  Outcome outcome;
  std::optional<Action> keep =
      Action{.header = message.header()->shared_bytes(), .filing = Filing{.flags = situation.flags}};
  outcome.flags = situation.flags;
  for (const Link& script : scripts) {
    if (!keep) break;
    // The keep of a script that is not the last only hands the message on.
    std::erase_if(outcome.actions, [](const Action& it) { return it.kind == Action::Kind::keep; });
    run.begin(*keep, outcome.actions);
    const Result<void> ran = script ? run.run_script(*script) : fail(Errc::invalid, script.error());
    if (is_scripts_fault(ran)) {
      outcome.error = ran.error().message;
      run.seen.clear();
      break;
    }
    TRY(ran);
    keep = run.keep_in_effect();
    outcome.flags = keep ? keep->filing.value().flags : run.flags;
    outcome.actions = std::move(run.actions);
  }
  if (keep && std::ranges::count(outcome.actions, Action::Kind::keep, &Action::kind) == 0)
    outcome.actions.push_back(*keep);
  if (keep && !situation.is_imap_event) merge_inbox_into_keep(outcome.actions);
  outcome.seen = std::move(run.seen);
  outcome.trace = std::move(run.trace);
  return outcome;
}

std::string_view name_of(Action::Kind kind) {
  constexpr std::array names{"keep",   "fileinto", "discard", "redirect",
                             "reject", "vacation", "notify",  "pipe"};
  return names.at(std::to_underlying(kind));
}

}  // namespace restante::sieve
