
#include "core/access/login/sasl.h"
#include "core/imap/commands/commands.h"
#include "core/mime/transfer_encoding.h"

namespace restante::imap {
namespace {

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

Reply sign_in(Session& session, const auth::Login& proven) {
  session.take_login(TRY(access::sign_in(session.service.access, session.client, proven)));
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
  const auto exchange = [&](std::string_view challenge) { return ask(session, initial, challenge); };
  return sign_in(session, TRY(prove_by_sasl(session.service.access, session.client, mechanism, exchange)));
}

Reply unauthenticate(Session& session) {
  TRY(session.input.end_command());
  session.forget_user();
  session.after_reply = [&session] { return session.connection.stop_compression(); };
  return "OK Done";
}

}  // namespace restante::imap
