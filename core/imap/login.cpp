
#include "core/imap/commands.h"
#include "core/mail/kicks.h"
#include "core/mime/transfer_encoding.h"

namespace restante::imap {
namespace {

constexpr const char* needs_privacy = "NO [PRIVACYREQUIRED] A password needs TLS";
constexpr const char* wrong_password = "NO [AUTHENTICATIONFAILED] Wrong name or password";

Reply log_in(Session& session, const auth::Credentials& credentials) {
  Service& service = session.service;
  Log& log = service.mail.ports().log;
  const std::string from = session.connection.peer().text();
  Result<auth::Login> login =
      service.users.log_in(credentials, session.connection.peer(), service.tallies.failed_logins);
  if (failed_with(login, Errc::denied) || failed_with(login, Errc::busy)) {
    log.info("login_refused", {{"user", credentials.name}, {"from", from}, {"why", login.error().message}});
    return failed_with(login, Errc::denied) ? wrong_password
                                            : "NO [UNAVAILABLE] Too many failed logins, try again later";
  }
  mail::Account account(service.mail, TRY(login).user.account);
  const mail::Standing standing = TRY(read_standing(account));
  // A new password and a kick may both have come while the throttle held this login up.
  const Result<void> confirmed =
      standing.kicks == 0 ? Result<void>() : service.users.confirm(*login, credentials.password);
  if (failed_with(confirmed, Errc::denied)) return wrong_password;
  TRY(confirmed);
  if (standing.header.lock.keeps_out(service.mail)) return "NO [UNAVAILABLE] The account is locked for now";
  if (session.seat.emplace(service.tallies.connections, "of " + account.id().hex()).number() >
      service.options.connections_per_user) {
    session.seat.reset();
    return "NO [LIMIT] This user has too many connections";
  }
  if (login->is_master)
    log.info("master_login", {{"master", credentials.name}, {"user", login->user.name}, {"from", from}});

  session.on_roll.emplace(service.tallies.roll, Roll::Visitor{login->user.name, from, service.mail.now(),
                                                              session.has_tls, login->is_master});
  session.kicks_at_login = standing.kicks;
  session.login = *std::move(login);
  session.account = std::move(account);
  session.account_checked = deadline_in(0s);
  session.connection.set_patience(service.options.idle_time);
  session.connection.set_deadline(never);
  return "OK Logged in";
}

// Takes the initial response if there is one, and else asks.
Result<std::string> ask(Session& session, std::optional<std::string>& initial, std::string_view prompt) {
  if (!initial) TRY(session.connection.send("+ " + mime::to_base64(prompt) + "\r\n"));
  if (!initial) initial = TRY(session.input.continuation());
  if (initial == "*") return fail(Errc::invalid, "Cancelled");
  const std::optional<std::string> decoded = mime::from_base64(initial == "=" ? "" : initial.value_or(""));
  initial.reset();
  if (!decoded) return fail(Errc::invalid, "Expected base64");
  return *decoded;
}

}  // namespace

Reply login(Session& session) {
  if (!session.may_send_password()) return needs_privacy;
  wire::ImapReader& input = session.input;
  auth::Credentials credentials;
  TRY(input.expect(' '));
  credentials.name = TRY(input.astring());
  TRY(input.expect(' '));
  credentials.password = TRY(input.astring());
  TRY(input.end_command());
  return log_in(session, credentials);
}

Reply authenticate(Session& session) {
  wire::ImapReader& input = session.input;
  TRY(input.expect(' '));
  const std::string mechanism = to_upper(TRY(input.atom()));
  std::optional<std::string> initial;
  if (input.take(' ') && input.peek() != '\0') initial = TRY(input.atom());
  TRY(input.end_command());
  if (mechanism != "PLAIN" && mechanism != "LOGIN") return "NO [CANNOT] The mechanisms are PLAIN and LOGIN";
  if (!session.may_send_password()) return needs_privacy;

  auth::Credentials credentials;
  if (mechanism == "LOGIN") {
    credentials.name = TRY(ask(session, initial, "Username:"));
    credentials.password = TRY(ask(session, initial, "Password:"));
    return log_in(session, credentials);
  }
  const std::string message = TRY(ask(session, initial, ""));
  if (std::ranges::count(message, '\0') != 2) return "BAD Expected three fields with NUL between them";
  std::string_view rest = message;
  credentials.acting_for = take_until(rest, '\0');
  credentials.name = take_until(rest, '\0');
  credentials.password = rest;
  return log_in(session, credentials);
}

Reply unauthenticate(Session& session) {
  TRY(session.input.end_command());
  session.forget_user();
  session.after_reply = [&session] { return session.connection.stop_compression(); };
  return "OK Done";
}

}  // namespace restante::imap
