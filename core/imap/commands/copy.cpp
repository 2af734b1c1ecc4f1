#include "core/access/copy.h"

#include <fmt/format.h>

#include "core/imap/commands/commands.h"

namespace restante::imap {
namespace {

std::string copyuid_code(const mail::Copies& copies) {
  mail::UidSet made;
  for (const auto& [original, copy] : copies.uids) made.append(copy);
  return fmt::format("[COPYUID {} {} {}] ", copies.uid_validity, mail::UidSet::keys_of(copies.uids).text(),
                     made.text());
}

Reply copy_or_move(Session& session, bool moves) {
  TRY(session.input.expect(' '));
  const MessageSet set = TRY(read_message_set(session.input));
  const std::string name = TRY(session.read_mailbox_name());
  TRY(session.input.end_command());
  Selection& selection = *session.selection;
  if (moves) TRY(selection.mailbox().require_writable());
  const mail::UidSet uids = TRY(selection.catch_up_and_select(set, session.by_uid));
  // Or TRYCREATE would have the client make a mailbox in vain.
  if (moves) TRY(selection.mailbox().require(access::Action::move_out));
  const access::Mailbox target = TRY(access::find_target(session.principal(), name));

  const mail::Copies copies = TRY((moves ? access::move_messages : access::copy_messages)(
      session.service.access, selection.opened(), uids, target));
  const std::string code = copies.uids.empty() ? "" : copyuid_code(copies);
  if (moves && !code.empty()) TRY(session.untagged("OK " + code + "Moved"));
  selection.show_change();
  return moves ? "OK Done" : "OK " + code + "Done";
}

}  // namespace

Reply copy(Session& session) { return copy_or_move(session, false); }
Reply move(Session& session) { return copy_or_move(session, true); }

}  // namespace restante::imap
