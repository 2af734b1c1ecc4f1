#include "core/mail/copy.h"

#include <fmt/core.h>

#include "core/imap/session.h"
#include "core/imap/syntax.h"

namespace restante::imap {
namespace {

std::string copyuid_code(const mail::Copies& copies) {
  if (copies.uids.empty()) return "";
  mail::UidSet made;
  for (const auto& [original, copy] : copies.uids) made.append(copy);
  return fmt::format("[COPYUID {} {} {}] ", copies.uid_validity, set_text(mail::UidSet::keys_of(copies.uids)),
                     set_text(made));
}

Reply transfer(Session& session, bool moves) {
  TRY(session.input.expect(' '));
  const wire::SequenceSet set = TRY(session.input.sequence_set());
  const std::string name = TRY(read_mailbox_name(session.input));
  TRY(session.input.end_command());

  Selection& selection = *session.selection;
  if (moves && selection.is_read_only()) return "NO [CANNOT] The mailbox was opened read-only";
  TRY(selection.catch_up(Selection::Expunges::hold_back));
  const mail::UidSet uids = TRY(selection.numbering().select(set, session.by_uid));
  const Result<mail::MailboxRef> target = session.find_mailbox(name);
  if (failed_with(target, Errc::not_found)) return "NO [TRYCREATE] No such mailbox";
  const auto carry_out = moves ? mail::move_messages : mail::copy_messages;
  const std::string code =
      copyuid_code(TRY(carry_out(session.service.mail, selection.ref(), uids, TRY(target))));
  if (moves && !code.empty()) TRY(session.untagged("OK " + code + "Moved"));
  (void)selection.catch_up(Selection::Expunges::tell);  // It is done, whether or not the client can be shown.
  return moves ? "OK Done" : "OK " + code + "Done";
}

}  // namespace

Reply copy(Session& session) { return transfer(session, false); }
Reply move(Session& session) { return transfer(session, true); }

}  // namespace restante::imap
