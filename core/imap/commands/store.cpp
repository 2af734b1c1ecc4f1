#include <algorithm>

#include "core/imap/commands/commands.h"
#include "core/imap/session/syntax.h"
#include "io/text.h"

namespace restante::imap {
namespace {

constexpr std::size_t max_together = 256;

struct Store {
  std::string tag;
  bool by_uid = false;
  MessageSet set;
  std::optional<mail::ModSeq> unchanged_since;
  mail::FlagEdit edit{.mode = mail::FlagEdit::Mode::replace};
  bool silent = false;
};

Result<Store> read_store(Session& session) {
  wire::ImapReader& input = session.input;
  Store store{.tag = session.tag, .by_uid = session.by_uid};
  TRY(input.expect(' '));
  store.set = TRY(read_message_set(input));
  if (input.looks_at(" (")) {
    TRY(read_modifiers(input, [&](const std::string& modifier) -> Result<void> {
      if (modifier != "UNCHANGEDSINCE") return fail(Errc::invalid, "Expected UNCHANGEDSINCE");
      store.unchanged_since = TRY(read_modseq(input));
      return session.enable_condstore();
    }));
  }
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

// Tells the client of the answers to one STORE, which may come in several parts.
class Outcome {
 public:
  Outcome(Session& session, const Store& store) : session_(session), store_(store) {}

  Result<void> add(const mail::UidSet& asked, const mail::FlagChange::Answer& answer) {
    using Items = Selection::Items;
    Selection& selection = *session_.selection;
    some_are_gone_ = some_are_gone_ || answer.messages.size() + answer.left_alone.size() < asked.size();
    for (const mail::Uid uid : answer.left_alone.list())
      left_alone_.append(store_.by_uid ? uid : selection.numbering().number_of(uid));
    if (store_.silent && !session_.enabled.condstore) return {};
    const Items told = store_.by_uid ? Items::uid_and_flags : Items::flags;
    // A MODSEQ alone would vouch for flags that the client may not have: another's, or those it has no right
    // to.
    const bool is_as_asked = store_.silent && store_.unchanged_since && selection.mailbox().is_own;
    for (const auto& [uid, message] : answer.messages)
      TRY(selection.send_flags(message, is_as_asked ? Items::modseq : told));
    return {};
  }

  // Their change has read none of them.
  Result<void> add_ranges(const mail::UidSet& uids) {
    if (uids.empty() || (store_.silent && !session_.enabled.condstore)) return {};
    access::OpenMailbox& opened = session_.selection->opened();
    TRY(session_.selection->catch_up(Selection::same_numbers));
    std::uint64_t told = 0;
    TRY(opened.visit(uids, [&](mail::Messages& batch) {
      told += batch.size();
      return add({}, {std::move(batch)});
    }));
    some_are_gone_ = some_are_gone_ || told < uids.size();
    return {};
  }

  std::string reply() const {
    if (!left_alone_.empty()) return "OK [MODIFIED " + left_alone_.text() + "] Some messages have changed";
    return some_are_gone_ ? "OK [EXPUNGEISSUED] Some messages are gone" : "OK Done";
  }

 private:
  Session& session_;
  const Store& store_;
  mail::UidSet left_alone_;
  bool some_are_gone_ = false;
};

Reply store_alone(Session& session, const Store& store) {
  Selection& selection = *session.selection;
  const mail::UidSet uids =
      TRY(selection.catch_up_and_select(store.set, store.by_uid, Selection::before_store));
  TRY(selection.mailbox().require_for(store.edit));
  Outcome outcome(session, store);
  const mail::UidSet by_range =
      store.unchanged_since ? mail::UidSet() : TRY(selection.change_flags_by_range(uids, store.edit));
  TRY(outcome.add_ranges(by_range));
  for (const mail::UidSet& batch : (uids - by_range).split(session.context().limits().batch_edits())) {
    TRY(outcome.add(
        batch, TRY(selection.change_flags({{batch, store.edit, store.unchanged_since}})).answers.front()));
  }
  return outcome.reply();
}

// Errc::invalid and Errc::too_large change nothing, and need not be the fault of all.
Result<mail::FlagChange> store_together(Session& session, const std::vector<Store>& stores,
                                        std::vector<mail::FlagRequest>& requests) {
  Selection& selection = *session.selection;
  if (stores.size() == 1 || selection.mailbox().has_private_seen) return fail(Errc::invalid);
  TRY(selection.catch_up(Selection::before_store));
  std::uint64_t messages = 0;
  mail::UidSet named;
  for (const Store& store : stores) {
    if (!selection.mailbox().require_for(store.edit)) return fail(Errc::invalid);
    mail::UidSet uids = TRY(selection.select(store.set, store.by_uid));
    messages += uids.size();
    // One commit has one MODSEQ, which must not stand for two states of a message.
    if (session.enabled.condstore && !(named & uids).empty()) return fail(Errc::invalid);
    if (session.enabled.condstore) named = named | uids;
    requests.push_back({std::move(uids), store.edit, store.unchanged_since});
  }
  if (messages > session.context().limits().batch_edits()) return fail(Errc::too_large);
  return selection.change_flags(requests);
}

}  // namespace

// STOREs that have arrived behind this one share its commit.
Reply store(Session& session) {
  std::vector<Store> stores;
  Result<Store> next = read_store(session);
  while (next) {
    if (next->set) session.selection->numbering().resolve(*next->set, next->by_uid);
    stores.push_back(*next);
    if (stores.size() == max_together || !begins_with_store(session.connection.input().buffered())) break;
    TRY(session.begin_command());
    TRY(session.read_command_name());
    next = read_store(session);
  }
  if (stores.empty()) return std::unexpected(next.error());

  std::vector<mail::FlagRequest> requests;
  const Result<mail::FlagChange> together = store_together(session, stores, requests);
  const bool one_by_one = failed_with(together, Errc::invalid) || failed_with(together, Errc::too_large);
  for (std::size_t i = 0; i < stores.size(); ++i) {
    Reply reply;
    if (together) {
      Outcome outcome(session, stores[i]);
      TRY(outcome.add(requests[i].uids, together->answers[i]));
      reply = outcome.reply();
    } else {
      reply = one_by_one ? store_alone(session, stores[i]) : std::unexpected(together.error());
    }
    if (next && i + 1 == stores.size()) return reply;
    TRY(session.finish(stores[i].tag, reply));
  }
  return std::unexpected(next.error());
}

}  // namespace restante::imap
