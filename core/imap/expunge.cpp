#include "core/mail/expunge.h"

#include <fmt/format.h>

#include "core/imap/commands.h"

namespace restante::imap {

Reply expunge(Session& session) {
  MessageSet set;
  if (session.by_uid) {
    TRY(session.input.expect(' '));
    set = TRY(read_message_set(session.input));
  }
  TRY(session.input.end_command());
  Selection& selection = *session.selection;
  if (selection.is_read_only()) return "NO [CANNOT] The mailbox was opened read-only";

  const bool must_look =
      session.by_uid || !is_personal(selection.box().name);  // For the set, or for the rights.
  if (must_look) TRY(selection.catch_up(Selection::same_numbers));
  if (!selection.box().rights.has('e')) return no_permission();
  const mail::UidSet uids = session.by_uid ? TRY(selection.select(set, true)) : mail::UidSet::from(1);
  const Result<mail::UidSet> removed =
      mail::expunge(session.context(), selection.box().ref, uids, mail::Expunge::if_deleted);
  selection.show_change();
  TRY(removed);
  return session.enabled.qresync ? fmt::format("OK [HIGHESTMODSEQ {}] Done", selection.complete_modseq())
                                 : "OK Done";
}

Reply close(Session& session) {
  TRY(session.input.end_command());
  const auto expunge_silently = [&](Box box) -> Result<void> {
    TRY(refresh_rights(session, box));
    if (box.rights.has('e'))
      TRY(mail::expunge(session.context(), box.ref, mail::UidSet::from(1), mail::Expunge::if_deleted));
    return {};
  };
  if (!session.selection->is_read_only())
    TRY(tolerate(Errc::not_found, expunge_silently(session.selection->box())));
  session.selection.reset();
  return "OK Done";
}

}  // namespace restante::imap
