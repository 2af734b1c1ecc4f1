#include "core/mail/expunge.h"

#include "core/imap/session.h"

namespace restante::imap {

Reply expunge(Session& session) {
  std::optional<wire::SequenceSet> set;
  if (session.by_uid) {
    TRY(session.input.expect(' '));
    set = TRY(session.input.sequence_set());
  }
  TRY(session.input.end_command());
  Selection& selection = *session.selection;
  if (selection.is_read_only()) return "NO [CANNOT] The mailbox was opened read-only";
  if (set) TRY(selection.catch_up(Selection::Expunges::hold_back));
  const mail::UidSet uids = set ? TRY(selection.numbering().select(*set, true)) : mail::UidSet::from(1);
  const Result<mail::UidSet> removed =
      mail::expunge(session.service.mail, selection.ref(), uids, mail::Expunge::if_deleted);
  (void)selection.catch_up(
      Selection::Expunges::tell);  // What is done is done, whether or not the client can be shown.
  TRY(removed);
  return "OK Done";
}

Reply close(Session& session) {
  TRY(session.input.end_command());
  if (!session.selection->is_read_only()) {
    const auto all = mail::UidSet::from(1);
    TRY(tolerate(Errc::not_found, mail::expunge(session.service.mail, session.selection->ref(), all,
                                                mail::Expunge::if_deleted)));
  }
  session.selection.reset();
  return "OK Done";
}

}  // namespace restante::imap
