#include "core/mail/copy.h"

#include <fmt/format.h>

#include "core/imap/commands.h"
#include "core/jobs/learning/transfer.h"
#include "core/mail/seen_marks.h"

namespace restante::imap {
namespace {

std::string copyuid_code(const mail::Copies& copies) {
  mail::UidSet made;
  for (const auto& [original, copy] : copies.uids) made.append(copy);
  return fmt::format("[COPYUID {} {} {}] ", copies.uid_validity, set_text(mail::UidSet::keys_of(copies.uids)),
                     set_text(made));
}

Result<mail::Copies> carry_out(Session& session, const mail::UidSet& uids, const Box& target, bool moves) {
  std::set<mail::Uid> seen;
  const auto flags_of = [&](const mail::Message& original) {
    mail::Flags flags = target.flag_scope().of(session.selection->flags_of(original));
    if (target.has_private_seen() && flags.has(mail::Flag::seen)) seen.insert(original.uid);
    return flags;
  };
  const mail::MailboxRef source = session.selection->box().ref;
  const auto copy_or_move = [&](const mail::UidSet& chosen) {
    return (moves ? mail::move_messages : mail::copy_messages)(session.context(), source, chosen, target.ref,
                                                               flags_of);
  };
  mail::Copies copies = TRY(jobs::learning::transfer_and_teach(session.context(), session.service.learning,
                                                               source, uids, target.ref, copy_or_move));
  mail::UidSet marks;
  for (const auto& [original, copy] : copies.uids) {
    if (seen.contains(original)) marks.append(copy);
  }
  (void)mark_arrivals_seen(*session.account, target.ref, marks);  // The copies are made.
  return copies;
}

Reply transfer(Session& session, bool moves) {
  TRY(session.input.expect(' '));
  const MessageSet set = TRY(read_message_set(session.input));
  const std::string name = TRY(session.read_mailbox_name());
  TRY(session.input.end_command());
  Selection& selection = *session.selection;
  if (moves && selection.is_read_only()) return "NO [CANNOT] The mailbox was opened read-only";

  const mail::UidSet uids = TRY(selection.catch_up_and_select(set, session.by_uid));
  if (moves && (!selection.box().rights.has('t') || !selection.box().rights.has('e'))) return no_permission();
  const Box target = TRY(find_target(session, name));
  const mail::Copies copies = TRY(carry_out(session, uids, target, moves));
  // UIDs would tell how much mail the target has.
  const std::string code = copies.uids.empty() || !target.rights.has('r') ? "" : copyuid_code(copies);
  if (moves && !code.empty()) TRY(session.untagged("OK " + code + "Moved"));
  selection.show_change();
  return moves ? "OK Done" : "OK " + code + "Done";
}

}  // namespace

Reply copy(Session& session) { return transfer(session, false); }
Reply move(Session& session) { return transfer(session, true); }

}  // namespace restante::imap
