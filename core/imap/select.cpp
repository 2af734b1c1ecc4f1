#include "core/imap/session.h"
#include "core/imap/syntax.h"

namespace restante::imap {
namespace {

Reply open_mailbox(Session& session, bool read_only) {
  const std::string name = TRY(read_mailbox_name(session.input));
  TRY(session.input.end_command());

  session.selection.reset();
  mail::Context& context = session.service.mail;
  mail::MailboxView view = TRY(mail::MailboxView::open(context, TRY(session.find_mailbox(name))));
  TRY(session.selection.emplace(context, session.connection, std::move(view), read_only).introduce());
  return read_only ? "OK [READ-ONLY] Done" : "OK [READ-WRITE] Done";
}

}  // namespace

Reply select(Session& session) { return open_mailbox(session, false); }

Reply examine(Session& session) { return open_mailbox(session, true); }

}  // namespace restante::imap
