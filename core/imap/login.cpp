#include "core/imap/session.h"

namespace restante::imap {

Reply login(Session& session) {
  if (!session.may_send_password()) return "NO [PRIVACYREQUIRED] Passwords are accepted on loopback only";
  wire::ImapReader& input = session.input;
  TRY(input.expect(' '));
  const std::string name = TRY(input.astring());
  TRY(input.expect(' '));
  const std::string password = TRY(input.astring());
  TRY(input.end_command());

  Result<mail::User> user = session.service.authenticator.log_in(name, password);
  if (failed_with(user, Errc::denied)) {
    session.service.mail.ports().log.info(
        "login_refused",
        {{"user", name}, {"from", session.connection.stream().peer().text()}, {"why", user.error().message}});
    return "NO [AUTHENTICATIONFAILED] Wrong name or password";
  }
  mail::Account account(session.service.mail, TRY(user).account);
  if (TRY(account.read_header()).lock.keeps_out(session.service.mail))
    return "NO [UNAVAILABLE] The account is locked for now";
  session.user = *std::move(user);
  session.account = std::move(account);
  return "OK Logged in";
}

}  // namespace restante::imap
