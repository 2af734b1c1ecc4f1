// The commands that concern the connection and no mail.

#include <fmt/format.h>

#include "core/access/login/sasl.h"
#include "core/imap/commands/commands.h"

namespace restante::imap {

std::string capabilities_of(const Session& session) {
  std::string text = fmt::format(
      "IMAP4rev1 IMAP4rev2 ACL APPENDLIMIT={} BINARY CATENATE CHILDREN COMPRESS=DEFLATE CONDSTORE "
      "CREATE-SPECIAL-USE ENABLE ESEARCH ESORT ID IDLE LIST-EXTENDED LIST-MYRIGHTS LIST-STATUS LITERAL+ "
      "METADATA MOVE MULTIAPPEND NAMESPACE NOTIFY OBJECTID PARTIAL PREVIEW QRESYNC QUOTA QUOTA=RES-MESSAGE "
      "QUOTA=RES-STORAGE REPLACE RIGHTS=texk SASL-IR SAVEDATE SEARCH=FUZZY SEARCHRES SORT SORT=DISPLAY "
      "SPECIAL-USE "
      "STATUS=SIZE THREAD=ORDEREDSUBJECT THREAD=REFERENCES UIDPLUS UNAUTHENTICATE UNSELECT UTF8=ACCEPT "
      "WITHIN",
      session.service.access.max_message_bytes);
  if (!session.service.sieve_url.empty()) text += " IMAPSIEVE=" + session.service.sieve_url;
  if (session.login) return session.principal().is_master ? text + " QUOTASET" : text;
  if (session.conversation.offers_tls()) text += " STARTTLS";
  if (!access::check_privacy(session.service.access, session.client)) return text + " LOGINDISABLED";
  for (const access::SaslMechanism& it : sasl_mechanisms(session.service.access))
    text.append(" AUTH=").append(it.name);
  return text;
}

Reply capability(Session& session) {
  TRY(session.input.end_command());
  TRY(session.untagged("CAPABILITY " + capabilities_of(session)));
  return "OK Done";
}

Reply logout(Session& session) {
  TRY(session.input.end_command());
  session.logged_out = true;
  TRY(session.untagged("BYE Logging out"));
  return "OK Done";
}

Reply id(Session& session) {
  wire::ImapReader& input = session.input;
  TRY(input.expect(' '));
  std::string origin;
  std::string program;
  std::string version;
  if (!input.take_word("NIL")) {
    TRY(input.list([&]() -> Result<void> {
      const std::string name = TRY(input.nstring()).value_or("");
      TRY(input.expect(' '));
      const std::string value = TRY(input.nstring()).value_or("");
      if (equals_ignoring_case(name, "x-originating-ip")) origin = value;
      if (equals_ignoring_case(name, "name")) program = value;
      if (equals_ignoring_case(name, "version")) version = value;
      return {};
    }));
  }
  TRY(input.end_command());
  if (!session.login) take_forwarded_address(session.service.access, session.client, origin);
  take_program_name(session.client, session.login.get(), trim(program + ' ' + version));
  TRY(session.untagged(R"(ID ("name" "Restante"))"));
  return "OK Done";
}

Reply enable(Session& session) {
  std::set<std::string> names;
  TRY(session.input.expect(' '));
  TRY(session.input.several([&]() -> Result<void> {
    names.insert(to_upper(TRY(session.input.atom())));
    return {};
  }));
  TRY(session.input.end_command());

  std::string answer = "ENABLED";
  const auto is_named = [&](const char* name) {
    return names.contains(to_upper(name)) && !answer.append(" ").append(name).empty();
  };
  Enabled& enabled = session.enabled;
  const bool condstore = is_named("CONDSTORE");
  if (is_named("IMAP4rev2")) enabled.rev2 = enabled.utf8 = true;
  if (is_named("QRESYNC")) enabled.qresync = true;
  if (is_named("UTF8=ACCEPT")) enabled.utf8 = true;
  if (condstore || enabled.qresync) TRY(session.enable_condstore());
  TRY(session.untagged(answer));
  return "OK Done";
}

Reply start_tls(Session& session) {
  TRY(session.input.end_command());
  if (session.client.has_tls) return "BAD TLS is in use already";
  if (session.conversation.entrance.tls == nullptr) return "BAD This server has no certificate";
  session.after_reply = [&session] { return session.conversation.start_tls(); };
  return "OK Begin TLS";
}

Reply compress(Session& session) {
  TRY(session.input.expect(' '));
  if (!session.input.take_word("DEFLATE")) return "BAD Expected DEFLATE";
  TRY(session.input.end_command());
  if (session.connection.is_compressed()) return "NO [COMPRESSIONACTIVE] DEFLATE is in use already";
  session.after_reply = [&session] { return session.connection.start_compression(); };
  return "OK Begin DEFLATE";
}

}  // namespace restante::imap
