
#include "core/imap/commands/commands.h"
#include "core/imap/commands/listing.h"

namespace restante::imap {
namespace {

// What a client remembers of the mailbox (RFC 7162).
struct Memory {
  std::uint32_t uid_validity = 0;
  mail::ModSeq modseq = 0;
  wire::SequenceSet uids = *wire::SequenceSet::parse("1:*");
};

Result<Memory> read_memory(wire::ImapReader& input) {
  Memory memory;
  TRY(input.expect(' '));
  TRY(input.expect('('));
  memory.uid_validity = TRY(input.nonzero_number());
  memory.modseq = TRY(read_modseq(input));
  if (input.take(' ') && input.peek() != '(') {
    memory.uids = TRY(input.sequence_set());
    input.take(' ');
  }
  // Pairs of numbers and UIDs could only shorten the answer, and only where the vanished log has run out.
  if (input.peek() == '(')
    TRY(input.list([&]() -> Result<void> {
      TRY(input.sequence_set());
      return {};
    }));
  TRY(input.expect(')'));
  return memory;
}

Result<void> resynchronise(Selection& selection, Memory memory) {
  if (memory.uid_validity != selection.opened().header().uid_validity) return {};
  TRY(selection.send_vanished_since(memory.modseq, memory.uids));
  memory.uids.resolve(UINT32_MAX);
  return selection.send_changes_since(memory.modseq, TRY(selection.select(memory.uids, true)));
}

Result<void> introduce(Session& session, const std::optional<Memory>& memory) {
  TRY(session.selection->introduce());
  if (session.enabled.rev2) TRY(send_list_line(session, session.selection->mailbox().name, ""));
  return memory ? resynchronise(*session.selection, *memory) : Result<void>();
}

Reply open_mailbox(Session& session, bool read_only) {
  const Result<std::string> name = session.read_mailbox_name();
  TRY(tolerate(Errc::refused, name));
  bool condstore = false;
  std::optional<Memory> memory;
  TRY(read_modifiers(session.input, [&](const std::string& modifier) -> Result<void> {
    if (modifier == "CONDSTORE") {
      condstore = true;
    } else if (modifier == "QRESYNC" && session.enabled.qresync) {
      memory = TRY(read_memory(session.input));
    } else {
      return fail(Errc::invalid, "Expected CONDSTORE, or QRESYNC after enabling it");
    }
    return {};
  }));
  TRY(session.input.end_command());
  if (session.selection) TRY(session.untagged("OK [CLOSED] The last mailbox is closed"));
  session.selection.reset();
  if (condstore) TRY(session.enable_condstore());

  const access::Mailbox mailbox =
      TRY(access::find_mailbox(session.principal(), TRY(name), access::Action::read));
  session.selection.emplace(session, TRY(access::OpenMailbox::open(session.principal(), mailbox, read_only)));
  const Result<void> introduced = introduce(session, memory);
  if (!introduced) session.selection.reset();
  TRY(introduced);
  return session.selection->mailbox().is_read_only ? "OK [READ-ONLY] Done" : "OK [READ-WRITE] Done";
}

}  // namespace

Reply select(Session& session) { return open_mailbox(session, false); }
Reply examine(Session& session) { return open_mailbox(session, true); }

Reply unselect(Session& session) {
  TRY(session.input.end_command());
  session.selection.reset();
  return "OK Done";
}

Reply noop(Session& session) {
  TRY(session.input.end_command());
  if (session.login) session.check_account();
  if (session.selection && session.farewell.empty()) TRY(session.selection->catch_up(Selection::all_news));
  return "OK Done";
}

}  // namespace restante::imap
