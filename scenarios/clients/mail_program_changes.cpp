// STORE, EXPUNGE, COPY and MOVE.

#include <fmt/ranges.h>

#include "scenarios/clients/mail_program.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

using Action = Step::Action;
using Arrival = History::Arrival;
using Change = History::Change;

FlagMask flags_of(const Step& step) { return step.amount % (1U << flag_names.size()); }

Change::Kind kind_of_store(const Step& step) {
  return step.action == Action::set_flags ? Change::Kind::set_flags : Change::Kind::clear_flags;
}

std::string edit_of(const Step& step) {
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < flag_names.size(); ++i) {
    if ((step.amount >> i & 1) != 0) names.emplace_back(flag_names.at(i));
  }
  return fmt::format(" {}FLAGS{} ({})", step.action == Action::set_flags ? '+' : '-',
                     step.has(silent) ? ".SILENT" : "", fmt::join(names, " "));
}

}  // namespace

Result<void> MailProgram::act_on_messages(Step& step) {
  if (cache_->known().empty()) {
    TRY(check_cache());
    TRY(fetch_new());
  }
  const Picked picked = pick(step);
  if (picked.empty()) return {};
  if (step.action >= Action::copy) {
    TRY(transfer(step, picked));
  } else if (step.action == Action::expunge) {
    TRY(expunge(step, picked));
  } else {
    TRY(step.has(if_unchanged) && step.has(qresync) ? store_if_unchanged(step, {*picked.rbegin()})
                                                    : store(step, picked));
  }
  if (cache_->exists() == 0) user_.stocked.erase(selected_);
  return step.has(checks) && !step.has(leaves) ? check_cache() : Result<void>();
}

MailProgram::Picked MailProgram::pick(Step& step) {
  const std::vector<MailboxCache::Known>& known = cache_->known();
  if (known.empty()) user_.stocked.erase(selected_);
  const bool names_letters = !step.letters.empty();
  for (std::size_t age = 0; age < 8 && !names_letters && !known.empty(); ++age) {
    if ((step.pick >> age & 1) != 0)
      step.letters.insert(known[known.size() - 1 - age % known.size()].message.letter);
  }
  if (!step.letters.empty()) step.pick = 0;
  Picked picked;
  std::vector<std::string> names;
  std::set<std::uint64_t> wanted = step.letters;  // Only the newest copy of each, or copies would double.
  for (std::size_t number = known.size(); number > 0; --number) {
    const MailboxCache::Known& it = known[number - 1];
    if (wanted.erase(it.message.letter) == 0) continue;
    picked[number] = it;
    names.push_back(fmt::format("letter {} (UID {})", it.message.letter, it.uid));
  }
  has_picked_ = !picked.empty();
  if (!has_picked_) names = {"nothing"};
  shared_.deployment.note(name_, fmt::format("picks {} in {}", fmt::join(names, ", "), selected_));
  return picked;
}

// Under NOTIFY, numbers can change at any moment.
std::string MailProgram::command_for(std::string_view verb, const Step& step, const Picked& picked) const {
  const bool by_uid = !step.has(by_number) || connected_by_.has(notify);
  std::vector<std::size_t> set;
  for (const auto& [number, it] : picked) set.push_back(by_uid ? it.uid : number);
  return fmt::format("{}{} {}", by_uid ? "UID " : "", verb, fmt::join(set, ","));
}

std::vector<Change*> MailProgram::ask(Change::Kind kind, FlagMask flags, const Picked& picked) {
  std::vector<Change*> changes;
  for (const auto& [number, it] : picked)
    changes.push_back(&history_.changes.emplace_back(
        Change{{shared_.now()}, kind, {cache_->uid_validity(), it.uid}, flags}));
  return changes;
}

Result<void> MailProgram::store(const Step& step, const Picked& picked) {
  const std::vector<Change*> changes = ask(kind_of_store(step), flags_of(step), picked);
  TRY(imap_->run(command_for("STORE", step, picked) + edit_of(step)));
  for (Change* made : changes) made->span.answered = shared_.now();
  apply_own_change(step, picked);
  return {};
}

Result<void> MailProgram::store_if_unchanged(const Step& step, const Picked& picked) {
  const MailboxCache::Known& before = picked.begin()->second;
  Change& change = *ask(kind_of_store(step), flags_of(step), picked).front();
  if (before.message.unknown == 0) change.expected = before.message.flags;
  const auto lines = TRY(imap_->execute(fmt::format(
      "{} (UNCHANGEDSINCE {}){}", command_for("STORE", step, picked), before.modseq, edit_of(step))));
  change.span.answered = shared_.now();
  if (!lines.back().text.contains("[MODIFIED ")) {
    apply_own_change(step, picked);
    return {};
  }
  change.flags = 0;
  change.expected.reset();
  // The second is for an expunge that has kept the first from telling of the change.
  for (int looks = 0; looks < 2; ++looks) {
    TRY(check_cache());
    const MailboxCache::Known* now = cache_->find(before.uid);
    if (now == nullptr || now->modseq > before.modseq) return {};
  }
  return violation("a STORE has left letter {} alone, though that has not changed", before.message.letter);
}

// Flags that have come during a silent STORE can be from before it or from after it.
void MailProgram::apply_own_change(const Step& step, const Picked& picked) {
  for (const auto& [number, before] : picked) {
    MailboxCache::Known* now = cache_->find(before.uid);
    if (now == nullptr || !step.has(silent)) continue;
    History::Listing::Message& it = now->message;
    it.flags = step.action == Action::set_flags ? it.flags | flags_of(step) : it.flags & ~flags_of(step);
    it.unknown =
        now->flags_told == before.flags_told ? it.unknown & ~flags_of(step) : it.unknown | flags_of(step);
  }
}

Result<void> MailProgram::expunge(const Step& step, const Picked& picked) {
  if (step.amount != 0)
    TRY(store({.action = Action::set_flags, .amount = deleted_flag, .habits = step.habits}, picked));
  const std::vector<Change*> changes = ask(Change::Kind::expunge, 0, picked);
  TRY(imap_->run(command_for("EXPUNGE", {}, picked)));
  for (Change* made : changes) made->span.answered = shared_.now();
  return {};
}

Result<void> MailProgram::transfer(const Step& step, const Picked& picked) {
  const bool moves = step.action == Action::move;
  const std::vector<Change*> changes =
      ask(moves ? Change::Kind::take_away : Change::Kind::find_gone, 0, picked);
  std::vector<std::pair<Arrival*, Change*>> requests;
  for (const auto& [number, it] : picked) {
    Change* change = changes.at(requests.size());
    const Arrival arrival{.span = change->span,
                          .kind = moves ? Arrival::Kind::move : Arrival::Kind::copy,
                          .letter = it.message.letter,
                          .mailbox = step.to,
                          .source = change->place};
    requests.emplace_back(&history_.arrivals.emplace_back(arrival), change);
  }
  const auto lines = imap_->execute(command_for(moves ? "MOVE" : "COPY", step, picked) + ' ' + step.to);
  if (failed_with(lines, Errc::not_found) && !is_lasting(step.to)) user_.existing.erase(step.to);
  const std::map<std::uint32_t, Place> copies = TRY(ImapClient::copies_in(TRY(lines)));
  if (!copies.empty()) user_.stocked.insert(step.to);
  for (const auto& [arrival, of_original] : requests) {
    arrival->span.answered = shared_.now();
    arrival->refused = !copies.contains(of_original->place.uid);
    if (!arrival->refused) arrival->place = copies.at(of_original->place.uid);
    if (arrival->refused) of_original->kind = Change::Kind::find_gone;
    if (moves || arrival->refused) of_original->span = arrival->span;
  }
  return {};
}

}  // namespace restante::scenarios
