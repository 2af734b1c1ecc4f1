#include "core/imap/session.h"
#include "core/imap/syntax.h"

namespace restante::imap {

Reply store(Session& session) {
  using Mode = mail::FlagEdit::Mode;
  wire::ImapReader& input = session.input;
  TRY(input.expect(' '));
  wire::SequenceSet set = TRY(input.sequence_set());
  TRY(input.expect(' '));
  mail::FlagEdit edit{.mode = Mode::replace};
  if (input.take('+')) {
    edit.mode = Mode::add;
  } else if (input.take('-')) {
    edit.mode = Mode::remove;
  }
  const bool silent = input.take_word("FLAGS.SILENT");
  if (!silent && !input.take_word("FLAGS")) return "BAD Expected FLAGS, +FLAGS or -FLAGS";
  TRY(input.expect(' '));
  edit.flags = TRY(read_flags(input));
  TRY(input.end_command());

  Selection& selection = *session.selection;
  if (selection.is_read_only()) return "NO [CANNOT] The mailbox was opened read-only";
  TRY(selection.catch_up());
  TRY(selection.resolve_strictly(set, session.by_uid));
  TRY(selection.for_each_batch(set, session.by_uid, [&](Batch& batch) -> Result<void> {
    TRY(selection.edit_flags(batch, edit));
    for (const NumberedMessage& numbered : batch) {
      if (!silent || numbered.flags_are_news) TRY(selection.send_flags(numbered, session.by_uid));
    }
    return {};
  }));
  return "OK Done";
}

}  // namespace restante::imap
