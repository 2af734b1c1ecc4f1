#include <algorithm>

#include "core/imap/session.h"
#include "core/imap/syntax.h"
#include "io/text.h"

namespace restante::imap {
namespace {

constexpr std::size_t max_together = 256;

struct Store {
  std::string tag;
  bool by_uid = false;
  wire::SequenceSet set;
  mail::FlagEdit edit{.mode = mail::FlagEdit::Mode::replace};
  bool silent = false;
};

Result<Store> read_store(Session& session) {
  wire::ImapReader& input = session.input;
  Store store{.tag = session.tag, .by_uid = session.by_uid};
  TRY(input.expect(' '));
  store.set = TRY(input.sequence_set());
  TRY(input.expect(' '));
  if (input.take('+')) {
    store.edit.mode = mail::FlagEdit::Mode::add;
  } else if (input.take('-')) {
    store.edit.mode = mail::FlagEdit::Mode::remove;
  }
  store.silent = input.take_word("FLAGS.SILENT");
  if (!store.silent && !input.take_word("FLAGS"))
    return fail(Errc::invalid, "Expected FLAGS, +FLAGS or -FLAGS");
  TRY(input.expect(' '));
  store.edit.flags = TRY(read_flags(input));
  TRY(input.end_command());
  return store;
}

bool begins_with_store(std::string_view buffered) {
  const std::string_view tag = buffered.substr(0, buffered.find(' '));
  const std::string command = to_upper(buffered.substr(tag.size(), 11));
  return buffered.contains('\n') && !tag.empty() && !tag.contains('+') &&
         std::ranges::all_of(tag, wire::is_atom_char) &&
         (command.starts_with(" STORE ") || command == " UID STORE ");
}

Result<void> send_answer(Selection& selection, const Store& store, const mail::FlagChange::Answer& answer) {
  if (store.silent) return {};
  for (const auto& [uid, message] : answer.messages) TRY(selection.send_flags(message, store.by_uid));
  return {};
}

Reply store_alone(Session& session, const Store& store) {
  Selection& selection = *session.selection;
  if (selection.is_read_only()) return "NO [CANNOT] The mailbox was opened read-only";
  TRY(selection.catch_up(Selection::Expunges::hold_back));
  const mail::UidSet uids = TRY(selection.numbering().select(store.set, store.by_uid));
  for (const mail::UidSet& batch : uids.split(session.service.mail.limits().batch_messages)) {
    const mail::FlagRequest request{batch, store.edit};
    TRY(send_answer(selection, store, TRY(selection.change_flags({&request, 1})).answers.front()));
  }
  return "OK Done";
}

// Errc::invalid and Errc::too_large change nothing, and need not be the fault of all.
Result<mail::FlagChange> store_together(Session& session, const std::vector<Store>& stores) {
  Selection& selection = *session.selection;
  if (stores.size() == 1 || selection.is_read_only()) return fail(Errc::invalid);
  TRY(selection.catch_up(Selection::Expunges::hold_back));
  std::vector<mail::FlagRequest> requests;
  std::uint64_t messages = 0;
  for (const Store& store : stores) {
    mail::UidSet uids = TRY(selection.numbering().select(store.set, store.by_uid));
    messages += uids.size();
    requests.push_back({std::move(uids), store.edit});
  }
  if (messages > session.service.mail.limits().batch_messages) return fail(Errc::too_large);
  return selection.change_flags(requests);
}

}  // namespace

// STOREs that have arrived behind this one share its commit.
Reply store(Session& session) {
  std::vector<Store> stores;
  Result<Store> next = read_store(session);
  while (next) {
    stores.push_back(*next);
    if (stores.size() == max_together || !begins_with_store(session.connection.input().buffered())) break;
    TRY(session.begin_command());
    TRY(session.read_command_name());
    next = read_store(session);
  }
  if (stores.empty()) return std::unexpected(next.error());

  const Result<mail::FlagChange> together = store_together(session, stores);
  const bool one_by_one = failed_with(together, Errc::invalid) || failed_with(together, Errc::too_large);
  for (std::size_t i = 0; i < stores.size(); ++i) {
    Reply reply = "OK Done";
    if (together) {
      TRY(send_answer(*session.selection, stores[i], together->answers[i]));
    } else {
      reply = one_by_one ? store_alone(session, stores[i]) : std::unexpected(together.error());
    }
    if (next && i + 1 == stores.size()) return reply;
    TRY(session.finish(stores[i].tag, reply));
  }
  return std::unexpected(next.error());
}

}  // namespace restante::imap
