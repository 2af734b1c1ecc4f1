#include "core/admin/call.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/admin/moment.h"
#include "core/mail/account/account_name.h"
#include "core/mail/history/history.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/sharing/sharing.h"
#include "core/mime/saved_message.h"
#include "core/wire/rfc3339.h"
#include "io/text.h"

namespace restante::admin {
namespace {

// An administrator has every right and no session, so most refusals cannot occur.
Errc code_of(Refusal refusal) {
  switch (refusal) {
    case Refusal::no_such_user:
      return Errc::not_found;
    case Refusal::message_too_large:
      return Errc::too_large;
    default:
      return Errc::invalid;
  }
}

}  // namespace

Result<Json> Call::run(Service& service, const Caller& caller, const Operation& operation,
                       const Json& arguments, const Content& content) {
  TRY(check_role(caller, operation.role()));
  TRY(check_arguments(operation.argument_shape(), arguments));
  Call call(service, caller, arguments, content, operation.changes());
  Result<Json> answer = operation.run(call);
  if (failed_with(answer, Errc::refused))
    return fail(code_of(answer.error().refusal), answer.error().message);
  if (const Result<void> noted = answer ? call.note_in_history(operation) : Result<void>(); !noted)
    service.mail.ports().log.warn("history_incomplete",
                                  {{"operation", operation.name}, {"error", noted.error().message}});
  return answer;
}

// What changes an account or shows its mail. No password is noted, and nothing that an erase would have to
// find.
Result<void> Call::note_in_history(const Operation& operation) {
  const bool is_about_mail = operation.mail != Operation::Mail::none || operation.path.contains("/messages");
  const bool has_account =
      has("name") && (operation.path.starts_with("/v1/accounts") || operation.name == "post_job");
  if (!has_account || (!changes_ && !is_about_mail) || operation.name == "purge_account") return {};

  mail::HistoryEvent event{
      mail::HistoryEvent::Kind::admin, caller_.actor, {{"operation", std::string(operation.name)}}};
  for (const char* name : {"mailbox", "to", "grantee", "rights", "bytes", "messages", "disabled", "held",
                           "label", "script", "kind", "since", "session", "dry_run"}) {
    if (has(name)) event.details[name] = arguments_[name].is_string() ? text(name) : arguments_[name].dump();
  }
  const std::string name = text(operation.name == "rename_account" ? "to" : "name");
  const auto id =
      name == public_name ? mail::public_account : TRY(service_.access.users.look_up(name)).account;
  if (!id) return {};
  mail::Account account(context(), *id);
  const FreeingSpace freeing;  // Work on a full store is the work that will be asked about.
  TRY(tolerate(Errc::no_account,
               is_about_mail ? note_unless_repeated(account, event) : note_event(account, event)));
  return context().store().sync();
}

Result<void> check_role(const Caller& caller, Role least) {
  if (caller.role >= least) return {};
  return fail(Errc::denied, fmt::format("this needs a token of the {} role", name_of(least)));
}

bool Call::has(const char* name) const { return arguments_.contains(name); }
std::string Call::text(const char* name) const { return arguments_.value(name, ""); }
bool Call::truth(const char* name) const { return arguments_.value(name, false); }

std::vector<std::string> Call::texts(const char* name) const {
  return arguments_.value(name, std::vector<std::string>());
}

std::uint64_t Call::number(const char* name, std::uint64_t fallback) const {
  return arguments_.value(name, fallback);
}

Result<std::uint32_t> Call::number_within(const char* name, std::uint32_t least, std::uint32_t most,
                                          std::uint32_t fallback) const {
  const std::uint64_t given = number(name, fallback);
  if (given < least || given > most)
    return fail(Errc::invalid, fmt::format("{} must be from {} to {}", name, least, most));
  return static_cast<std::uint32_t>(given);
}

Result<wire::DateTime> Call::time(const char* name) const {
  return has(name) ? wire::parse_rfc3339(text(name)) : wire::DateTime::at(service_.mail.now());
}

Result<WallTime> Call::moment(const char* name, WallTime fallback) const {
  return has(name) ? parse_moment(name, text(name), service_.mail.now()) : fallback;
}

Result<auth::KnownUser> Call::owner() {
  if (owner_) return *owner_;
  if (text("name") != public_name) return owner_.emplace(TRY(service_.access.users.look_up(text("name"))));
  const Result<mail::AccountHeader> header = mail::Account(context(), mail::public_account).read_header();
  TRY(tolerate(Errc::no_account, header));
  return owner_.emplace("~public", header ? std::optional(mail::public_account) : std::nullopt);
}

Result<bool> Call::names_unmade_account() { return has("name") && !TRY(owner()).account; }

// A user can log in under either spelling of an international domain.
Result<bool> Call::names_master_user() {
  return std::ranges::any_of(mail::spellings_of(TRY(owner()).name), [this](const std::string& it) {
    return service_.access.users.options().master_users.contains(it);
  });
}

Result<mail::Account> Call::account() {
  const std::string name = text("name");
  if (changes_ && name == public_name) return open_public_account(context());
  if (changes_) return mail::Account(context(), TRY(service_.access.users.find_account(name)).account);
  if (const std::optional<mail::AccountId> id = TRY(owner()).account) return mail::Account(context(), *id);
  return fail(Errc::not_found,
              name == public_name ? "there are no public folders" : "the user has no mail yet");
}

Result<access::Principal> Call::principal() {
  return access::Principal::administrator_of(TRY(account()), caller_.actor);
}

Result<access::ListedMailbox> Call::mailbox(access::Principal& principal) const {
  const std::string given = text("mailbox");
  if (const std::optional<mail::MailboxId> id = mail::MailboxId::from_hex(given))
    return get_mailbox(principal, {principal.id(), *id}, access::Action::know_of);
  return find_own_mailbox(principal, mail::with_canonical_inbox(given));
}

Result<Json> done(const Result<void>& result) {
  TRY(result);
  return Json::object();
}

Result<void> convert_mail(const Feed& feed, std::uint64_t limit, const Sink& take) {
  constexpr std::size_t batch_bytes = 64UZ << 10;  // The first must hold the first line.
  mime::SavedMessage saved;
  std::string waiting;
  std::uint64_t size = 0;
  const auto pass_on = [&]() -> Result<void> {
    const std::string converted = TRY(saved.convert(std::exchange(waiting, {})));
    size += converted.size();
    if (size > limit) return fail(Errc::too_large, fmt::format("a message has at most {} bytes", limit));
    return take(converted);
  };
  TRY(feed([&](std::string_view bytes) {
    waiting += bytes;
    return waiting.size() < batch_bytes ? Result<void>() : pass_on();
  }));
  return pass_on();
}

Feed feed_of(const Content& content) {
  return [&content](const Sink& sink) -> Result<void> {
    for (std::string piece = TRY(content.next()); !piece.empty(); piece = TRY(content.next()))
      TRY(sink(piece));
    return {};
  };
}

}  // namespace restante::admin
