#include "core/imap/session.h"

#include <fmt/format.h>

#include "core/imap/vigil.h"
#include "core/mail/kicks.h"

namespace restante::imap {
namespace {

// A stranger gets little memory: enough for the longest ID.
constexpr std::size_t stranger_budget = 40UZ << 10;
constexpr std::size_t user_budget = 1UZ << 20;

std::string reply_for(Session& session, const Error& error) {
  if (error.code == Errc::invalid) return "BAD " + error.message;
  if (error.code == Errc::denied && error.message.starts_with('[')) return "NO " + error.message;
  if (error.code == Errc::too_large) return "NO [LIMIT] " + error.message;
  if (error.code == Errc::not_found) return "NO [NONEXISTENT] No such mailbox";
  if (error.code == Errc::exists) return "NO [ALREADYEXISTS] The mailbox exists";
  if (error.code == Errc::over_quota) return "NO [OVERQUOTA] The account is full";
  session.context().ports().log.warn(
      "imap_command_failed",
      {{"user", session.login ? session.login->user.name : ""}, {"error", error.message}});
  if (error.code == Errc::corrupt) return "NO [CORRUPTION] Stored data is damaged";
  if (error.code == Errc::no_space) return "NO [UNAVAILABLE] Not enough storage, try again later";
  return "NO [UNAVAILABLE] Temporary storage failure, try again later";
}

}  // namespace

std::unexpected<Error> refuse(std::string text) { return fail(Errc::denied, std::move(text)); }

Session::Session(Service& of, std::unique_ptr<Stream> stream)
    : service(of), connection(std::move(stream), of.options.login_time), input(connection) {
  forget_user();
}

Session::~Session() = default;

Result<void> Session::untagged(std::string_view text) {
  return connection.send(fmt::format("* {}\r\n", text));
}

Result<void> Session::finish(const std::string& command_tag, const Reply& reply) {
  if (selection) TRY(selection->conclude());
  return connection.send(
      fmt::format("{} {}\r\n", command_tag, reply ? *reply : reply_for(*this, reply.error())));
}

Result<void> Session::begin_command() {
  TRY(input.begin_command(login ? user_budget : stranger_budget));
  tag = input.tag().value_or("*");
  return {};
}

Result<std::string> Session::read_command_name() {
  TRY(input.expect(' '));
  by_uid = input.take_word("UID") && input.take(' ');
  return to_upper(TRY(input.atom()));
}

Result<std::string> Session::read_mailbox_name() {
  TRY(input.expect(' '));
  return naming().name_of(TRY(input.astring()));
}

Result<void> Session::start_tls() {
  TRY(connection.start_tls(*service.tls));
  has_tls = is_private = true;
  return {};
}

void Session::forget_user() {
  vigil.reset();
  selection.reset();
  seat.reset();
  on_roll.reset();
  account.reset();
  login.reset();
  enabled = {};
  connection.set_patience(service.options.login_time);
  connection.set_deadline(deadline_in(service.options.login_time));
}

void Session::check_account() {
  const Result<mail::Standing> standing = read_standing(*account);
  account_checked = deadline_in(0s);
  if (!standing) return;
  if (standing->kicks != kicks_at_login) farewell = "An administrator has ended the session";
  if (standing->header.lock.keeps_out(context())) farewell = "[UNAVAILABLE] The account is locked for now";
  if (standing->header.closed) farewell = "The account is gone";
}

Result<void> Session::enable_condstore() {
  if (std::exchange(enabled.condstore, true) || !selection) return {};
  return selection->send_highest_modseq();
}

}  // namespace restante::imap
