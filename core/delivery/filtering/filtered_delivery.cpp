#include "core/delivery/filtering/filtered_delivery.h"

#include "core/delivery/filtering/execution.h"
#include "core/mail/account/account_name.h"

namespace restante::delivery {
namespace {

// Empty for the INBOX.
std::string mailbox_by_detail(const FilterOptions& options, std::string_view recipient) {
  const std::string detail = options.files_by_detail ? mail::split_detail(recipient).second : "";
  return detail.empty() ? "" : detail.substr(1);
}

sieve::Situation situation_of(const ScriptHost& host, const Arrival& arrival, const sieve::Message& message) {
  sieve::Situation situation = host.situation_for(arrival.recipient, arrival.id);
  situation.sender = arrival.sender ? arrival.sender : return_path_of(message);
  situation.original_recipient = original_recipient_of(message, host.options().language);
  return situation;
}

Result<mail::Uid> deliver_as_of(const Service& service, const Arrival& arrival, sieve::Message& message,
                                const mail::AccountHeader& header, bool is_current) {
  ScriptHost host(service, arrival.user, header);
  const sieve::Situation situation = situation_of(host, arrival, message);
  const sieve::Outcome outcome =
      TRY(filter(TRY(host.scripts_for_delivery()), message, situation, host.options().language, host));
  std::string home = mailbox_by_detail(host.options(), arrival.recipient);
  if (service.naming.separator != '/') std::ranges::replace(home, service.naming.separator, '/');

  Execution execution(host, is_current, message, situation, arrival.event);
  const Result<void> done = execution.run(outcome, home.empty() ? mail::inbox_name : home);
  for (const std::string& failure : execution.failures()) {
    if (done && service.log != nullptr)
      service.log->warn("sieve_failed",
                        {{"id", arrival.id}, {"user", arrival.user.name}, {"error", failure}});
  }
  TRY(done);
  return execution.first_uid();
}

}  // namespace

bool is_filtered(const FilterOptions& options, std::string_view recipient,
                 const mail::AccountHeader& header) {
  return !header.active_script.empty() || !options.before.empty() || !options.after.empty() ||
         options.fallback || !mailbox_by_detail(options, recipient).empty();
}

std::optional<std::string> return_path_of(const sieve::Message& message) {
  const std::string value = message.header()->first("Return-Path").value();
  if (value.empty() || std::ranges::any_of(value, is_control)) return std::nullopt;
  std::string_view path = value;
  take_prefix(path, "<");
  return std::string(take_until(path, '>'));
}

// First by the cache, which usually holds. Then by a header that has been read since the message arrived,
// which a change that was acknowledged before that cannot be missing from.
Result<mail::Uid> deliver_filtered(const Service& service, const Arrival& arrival, sieve::Content& content) {
  const std::unique_ptr<sieve::Message> message = TRY(sieve::Message::open(content, arrival.trace));
  mail::Account account(service.mail, arrival.user.account);
  Result<mail::Uid> delivered =
      deliver_as_of(service, arrival, *message, TRY(account.recall_header()), false);
  if (!failed_with(delivered, Errc::conflict)) return delivered;
  return deliver_as_of(service, arrival, *message, TRY(account.read_header()), true);
}

Result<sieve::Outcome> try_filters(const Service& service, const Arrival& arrival, sieve::Content& content,
                                   const std::optional<sieve::Link>& instead) {
  const std::unique_ptr<sieve::Message> message = TRY(sieve::Message::open(content, arrival.trace));
  ScriptHost host(service, arrival.user,
                  TRY(mail::Account(service.mail, arrival.user.account).read_header()));
  sieve::Situation situation = situation_of(host, arrival, *message);
  situation.is_traced = true;
  sieve::Outcome outcome = TRY(
      filter(TRY(host.scripts_for_delivery(instead)), *message, situation, host.options().language, host));
  for (sieve::Action& action : outcome.actions) {
    if (action.kind == sieve::Action::Kind::fileinto && !action.filing->creates &&
        !host.options().creates_mailboxes && is_no_target(host.find_target(*action.filing)))
      action.withheld = "there is no such mailbox, so the message goes into the INBOX";
    if (!action.withheld.empty() || action.recipients.empty()) continue;
    if (!service.submissions.relay.address) action.withheld = "the configuration has no relay";
    if (action.once && TRY(mail::Tracking(host.account(), mail::Tracked::reply, action.once->key).find()))
      action.withheld = "the sender has had this reply";
  }
  return outcome;
}

}  // namespace restante::delivery
