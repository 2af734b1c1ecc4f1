// The commands that make, rename and delete mailboxes, and subscribe to them.

#include <fmt/format.h>

#include "core/access/hierarchy.h"
#include "core/imap/commands/commands.h"
#include "core/mail/mailbox/mailbox_name.h"

namespace restante::imap {
namespace {

Result<std::string> read_last_name(Session& session) {
  std::string name = TRY(session.read_mailbox_name());
  TRY(session.input.end_command());
  return name;
}

Result<std::set<std::string>> read_uses(wire::ImapReader& input) {
  std::set<std::string> uses;
  TRY(read_modifiers(input, [&](const std::string& modifier) -> Result<void> {
    if (modifier != "USE") return fail(Errc::invalid, "Expected USE");
    TRY(input.expect(' '));
    return input.list([&]() -> Result<void> {
      TRY(input.expect('\\'));
      uses.insert(TRY(special_use_named('\\' + TRY(input.atom()))));
      return {};
    });
  }));
  return uses;
}

Reply change_subscription(Session& session, bool subscribed) {
  const std::string name = TRY(read_last_name(session));
  TRY(access::set_subscribed(session.principal(), name, subscribed));
  return "OK Done";
}

}  // namespace

Reply create(Session& session) {
  std::string name = TRY(session.read_mailbox_name());
  const std::set<std::string> uses = TRY(read_uses(session.input));
  TRY(session.input.end_command());
  if (name.ends_with(mail::hierarchy_separator)) name.pop_back();
  const mail::MailboxRef made =
      TRY(access::create_mailbox(session.principal(), {{name, session.enabled.utf8}, uses}));
  return fmt::format("OK [MAILBOXID ({})] Done", object_id_of(made, {}));
}

Reply delete_mailbox(Session& session) {
  const access::Mailbox mailbox =
      TRY(access::find_mailbox(session.principal(), TRY(read_last_name(session)), access::Action::remove));
  TRY(access::delete_mailbox(session.principal(), mailbox));
  if (!session.selection || session.selection->mailbox().ref != mailbox.ref) return "OK Done";
  session.selection.reset();
  TRY(session.untagged("OK [CLOSED] It was the selected mailbox"));
  return "OK Done";
}

Reply rename(Session& session) {
  const std::string from = TRY(session.read_mailbox_name());
  const std::string to = TRY(read_last_name(session));
  TRY(access::rename_by_name(session.principal(), from, {to, session.enabled.utf8}));
  return "OK Done";
}

Reply subscribe(Session& session) { return change_subscription(session, true); }
Reply unsubscribe(Session& session) { return change_subscription(session, false); }

}  // namespace restante::imap
