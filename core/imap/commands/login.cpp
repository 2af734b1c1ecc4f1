
#include "core/access/login/sasl.h"
#include "core/imap/commands/commands.h"

namespace restante::imap {
namespace {

Reply sign_in(Session& session, const auth::Login& proven) {
  TRY(session.sign_in(proven));
  return "OK Logged in";
}

}  // namespace

Reply login(Session& session) {
  TRY(access::check_privacy(session.service.access, session.client));
  wire::ImapReader& input = session.input;
  auth::Credentials credentials;
  TRY(input.expect(' '));
  credentials.name = TRY(input.astring());
  TRY(input.expect(' '));
  credentials.secret = TRY(input.astring());
  TRY(input.end_command());
  return sign_in(session, TRY(prove(session.service.access, session.client, credentials)));
}

Reply authenticate(Session& session) {
  wire::ImapReader& input = session.input;
  TRY(input.expect(' '));
  const std::string mechanism = to_upper(TRY(input.atom()));
  std::optional<std::string> initial;
  if (input.take(' ') && input.peek() != '\0') initial = TRY(input.atom());
  TRY(input.end_command());
  const auto exchange = access::in_base64(initial, [&](std::string_view challenge) -> Result<std::string> {
    TRY(session.connection.send("+ " + std::string(challenge) + "\r\n"));
    return input.continuation();
  });
  return sign_in(session, TRY(prove_by_sasl(session.service.access, session.client, mechanism, exchange)));
}

Reply unauthenticate(Session& session) {
  TRY(session.input.end_command());
  session.forget_user();
  session.after_reply = [&session] { return session.connection.stop_compression(); };
  return "OK Done";
}

}  // namespace restante::imap
