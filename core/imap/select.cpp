#include "core/imap/session.h"
#include "core/imap/syntax.h"

namespace restante::imap {
namespace {

Reply open_mailbox(Session& session, bool read_only) {
  const std::string name = TRY(read_mailbox_name(session.input));
  TRY(session.input.end_command());

  session.selection.reset();
  const Result<mail::MailboxRef> ref = session.account().find_mailbox(name);
  if (failed_with(ref, Errc::not_found)) return "NO [NONEXISTENT] No such mailbox";
  mail::Context& context = session.service.mail;
  TRY(ref);
  mail::MailboxView view = TRY(mail::MailboxView::open({context, *ref}));
  TRY(session.selection.emplace(context, session.connection, std::move(view), read_only).introduce());
  return read_only ? "OK [READ-ONLY] Done" : "OK [READ-WRITE] Done";
}

}  // namespace

Reply select(Session& session) { return open_mailbox(session, false); }

Reply examine(Session& session) { return open_mailbox(session, true); }

}  // namespace restante::imap
