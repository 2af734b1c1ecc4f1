
#include <fmt/format.h>

#include "core/imap/commands/commands.h"

namespace restante::imap {

Reply expunge(Session& session) {
  MessageSet set;
  if (session.by_uid) {
    TRY(session.input.expect(' '));
    set = TRY(read_message_set(session.input));
  }
  TRY(session.input.end_command());
  Selection& selection = *session.selection;
  TRY(selection.mailbox().require_writable());
  // For the set, or for the rights.
  if (session.by_uid || !selection.mailbox().is_own) TRY(selection.catch_up(Selection::same_numbers));
  TRY(selection.mailbox().require(access::Action::expunge));
  const mail::UidSet uids = session.by_uid ? TRY(selection.select(set, true)) : mail::UidSet::from(1);
  const Result<mail::UidSet> removed = selection.opened().expunge(uids, mail::Expunge::if_deleted);
  selection.show_change();
  TRY(removed);
  return session.enabled.qresync ? fmt::format("OK [HIGHESTMODSEQ {}] Done", selection.complete_modseq())
                                 : "OK Done";
}

Reply close(Session& session) {
  TRY(session.input.end_command());
  access::OpenMailbox& opened = session.selection->opened();
  const auto expunge_silently = [&]() -> Result<void> {
    TRY(opened.refresh_rights());
    if (opened.mailbox().allows(access::Action::expunge))
      TRY(opened.expunge(mail::UidSet::from(1), mail::Expunge::if_deleted));
    return {};
  };
  if (!opened.mailbox().is_read_only) TRY(tolerate(Errc::not_found, expunge_silently()));
  session.selection.reset();
  return "OK Done";
}

}  // namespace restante::imap
