#include "core/mail/mailbox/mailbox_edit.h"

#include <algorithm>

#include "core/mail/mailbox/shards.h"
#include "core/mail/mailbox/tail.h"
#include "io/text.h"

namespace restante::mail {
namespace {

namespace key = mailbox_key;

constexpr std::size_t max_offered_keywords = 128;
constexpr std::size_t max_range_edits = 4;  // In one shard.

std::size_t length_of(const std::vector<std::string>& keywords) {
  std::size_t bytes = 0;
  for (const std::string& keyword : keywords) bytes += keyword.size();
  return bytes;
}

// Nobody looks at the messages. So it must be plain that none gets too many keywords, and that a whole shard
// fits into one write. The header has every keyword that was ever used, unless it is full or was rebuilt.
bool is_safe_unseen(const MailboxHeader& header, const FlagEdit& edit) {
  return header.generation == 0 &&
         header.keywords.size() + edit.flags.keywords.size() <= Flags::max_keywords &&
         length_of(header.keywords) <= 1024 && length_of(edit.flags.keywords) <= 64;
}

// Each flag ends up set, cleared or as it was, so two messages tell what becomes of all.
MailboxCounts counts_after(MailboxCounts counts, const FlagEdit& edit) {
  const Flags of_none = edit.applied_to({}).value_or(Flags());
  const Flags of_all = edit.applied_to({.system = 0xff}).value_or(Flags());
  const auto all = static_cast<std::uint32_t>(counts.usage.messages);
  if (of_none.has(Flag::seen) == of_all.has(Flag::seen)) counts.unseen = of_all.has(Flag::seen) ? 0 : all;
  if (of_none.has(Flag::deleted) == of_all.has(Flag::deleted))
    counts.deleted = of_all.has(Flag::deleted) ? all : 0;
  return counts;
}

bool shows_in_counts(const FlagEdit& edit) {
  constexpr auto counted = std::to_underlying(Flag::seen) | std::to_underlying(Flag::deleted);
  return edit.mode != FlagEdit::Mode::replace && edit.flags.keywords.empty() &&
         (edit.flags.system & ~counted) == 0;
}

}  // namespace

std::vector<std::uint32_t> shards_open_to(const MailboxHeader& header, const Limits& limits,
                                          const FlagEdit& edit) {
  std::vector<std::uint32_t> numbers;
  if (!is_safe_unseen(header, edit)) return numbers;
  for (const auto& [number, shard] : header.shards) {
    if (shard.counts.usage.messages >= limits.fold_at && shard.edits.size() < max_range_edits)
      numbers.push_back(number);
  }
  return numbers;
}

UidSet MailboxEdit::touched() const {
  std::vector<Uid> sorted = touched_;
  std::ranges::sort(sorted);
  UidSet uids;
  for (const Uid uid : sorted) uids.append(uid);
  return uids;
}

Result<Messages> MailboxEdit::find(const UidSet& uids) {
  std::map<std::uint32_t, UidSet> by_shard;
  std::vector<std::string> keys;
  for (const auto& [number, shard] : header_.shards) {
    UidSet wanted = uids & header_.uids_given_out_in(number);
    if (wanted.empty()) continue;
    keys.push_back(key::numbered(key::gaps, number));
    if (shard.modseq > header_.folded) {
      for (const Uid uid : wanted.list()) keys.push_back(key::message(uid));
    }
    by_shard.emplace(number, std::move(wanted));
  }
  const bool looks_into_tail = keys.size() > by_shard.size();
  if (looks_into_tail) keys.emplace_back(key::tail_hint);
  TRY(draft_.prefetch(keys));
  if (looks_into_tail) TRY(suggest_tail(context_, draft_, header_));

  Messages found;
  UidSet existing;
  for (const auto& [number, wanted] : by_shard) {
    for (const Uid uid : (wanted - TRY(gaps_of(number))).list()) {
      existing.append(uid);
      if (header_.shards.at(number).modseq <= header_.folded) continue;
      if (std::optional<Message> message = TRY(draft_.find<Message>(key::message(uid)))) {
        found.emplace(uid, *std::move(message));
        in_tail_.insert(uid);
      }
    }
  }
  // What is not in the tail was folded before the head got this far. Should a shard show anything newer,
  // the head has moved on, and this commit fails its guard.
  TRY(read_from_shards(context_.store(), ref_, header_, existing, Durability::deferred, found));
  for (auto& [uid, message] : found) header_.apply_range_edits(message);
  if (found.size() == existing.size()) return found;
  TRY(draft_.check_current());
  return missing_entry(ref_, header_, existing - UidSet::keys_of(found));
}

Result<Uid> MailboxEdit::add(Message message) {
  if (header_.uid_next == UINT32_MAX) return fail(Errc::no_space, "the mailbox has run out of UIDs");
  message.uid = header_.uid_next;
  message.saved = std::chrono::floor<std::chrono::seconds>(context_.now());
  touch(message.uid);
  concerned_.push_back(message.lasting_id());
  const std::uint32_t shard = header_.shard_of(message.uid);
  if (UidSet gone = header_.uids_given_out_in(shard); !gone.empty() && !header_.shards.contains(shard)) {
    set_gaps(shard, std::move(gone));
  }
  ++header_.uid_next;
  ++header_.tail_messages;
  draft_.assume(key::message(message.uid), false);
  write_to_tail(message);
  return added_.emplace_hint(added_.end(), Uid{message.uid}, std::move(message))->first;
}

Result<void> MailboxEdit::skip_to(Uid uid) {
  if (uid <= header_.uid_next) return {};
  take_modseq();
  header_.gaps_changed = header_.modseq;
  const Uid skipped = std::exchange(header_.uid_next, uid);
  // A shard without messages has no gaps of its own, and add() records them when it gets one.
  const std::uint32_t shard = header_.shard_of(skipped);
  if (!header_.shards.contains(shard)) return {};
  const UidSet gaps = TRY(gaps_of(shard));
  set_gaps(shard, gaps | (header_.uids_given_out_in(shard) & UidSet::from(skipped)));
  return {};
}

void MailboxEdit::continue_from(std::uint32_t uid_validity, ModSeq modseq,
                                const std::optional<MailboxId>& origin) {
  INVARIANT(header_.uid_next == 1 && !has_modseq_);
  header_.uid_validity = uid_validity;
  header_.origin = origin;
  header_.modseq = std::max(header_.modseq, modseq);
  // The removals over there count as one that the log has forgotten, so a client that resynchronises from
  // before now is told of every UID that is missing.
  header_.removals = header_.released = header_.forgotten = 1;
  take_modseq();
}

Result<void> MailboxEdit::set_flags(Message& message, Flags flags) {
  touch(message.uid);
  const bool enters_tail = in_tail_.insert(message.uid).second;
  if (enters_tail) ++header_.tail_messages;
  draft_.assume(key::message(message.uid), !enters_tail);
  header_.shards.at(header_.shard_of(message.uid)).counts.subtract(message);
  message.flags = std::move(flags);
  write_to_tail(message);
  return {};
}

Result<UidSet> MailboxEdit::edit_ranges(const UidSet& uids, const FlagEdit& edit) {
  const std::vector<std::uint32_t> numbers = shards_open_to(header_, context_.limits(), edit);
  std::vector<std::string> keys;
  keys.reserve(numbers.size());
  for (const std::uint32_t number : numbers) keys.push_back(key::numbered(key::gaps, number));
  TRY(draft_.prefetch(keys));
  UidSet done;
  for (const std::uint32_t number : numbers) {
    const UidSet existing = header_.uids_given_out_in(number) - TRY(gaps_of(number));
    if (!(existing - uids).empty()) continue;
    for (const auto& [first, last] : existing.ranges()) done.append(first, last);
    MailboxHeader::Shard& shard = header_.shards.at(number);
    const MailboxCounts counts = counts_after(shard.counts, edit);
    if (counts == shard.counts && shows_in_counts(edit)) continue;
    take_modseq();
    shard.counts = counts;
    shard.modseq = header_.modseq;
    shard.edits.push_back({header_.modseq, edit});
    for (const auto& [first, last] : existing.ranges()) by_range_.append(first, last);
  }
  if (has_changes()) offer(TRY(edit.applied_to({})).keywords);
  return done;
}

Result<void> MailboxEdit::remove(const Messages& messages, const std::optional<Keeping>& keeping) {
  if (messages.empty()) return {};
  Removal removal{
      .time = context_.now(), .uids = UidSet::keys_of(messages), .keeping = keeping.value_or(Keeping())};
  std::map<std::uint32_t, UidSet> by_shard;
  for (const auto& [uid, message] : messages) {
    touch(uid);
    concerned_.push_back(message.lasting_id());
    keeping ? removal.kept.push_back(message) : removal.holdings.push_back(message.holding());
    by_shard[header_.shard_of(uid)].append(uid);
    header_.shards.at(header_.shard_of(uid)).counts.subtract(message);
    if (in_tail_.erase(uid) == 0) continue;
    draft_.erase(key::message(uid));
    --header_.tail_messages;
  }
  for (const auto& [shard, uids] : by_shard) {
    const UidSet gaps = TRY(gaps_of(shard)) | uids;
    const bool is_empty = gaps == header_.uids_given_out_in(shard);
    set_gaps(shard, is_empty ? UidSet() : gaps);
    if (is_empty) header_.shards.erase(shard);
  }
  add_removal(std::move(removal));
  return {};
}

void MailboxEdit::discard(Message message, const Actor& actor) {
  take_modseq();
  message.uid = header_.uid_next;
  concerned_.push_back(message.lasting_id());
  discarded_.push_back(message);
  add_removal(
      {.time = context_.now(), .keeping = {Keeping::Cause::discard, actor}, .kept = {std::move(message)}});
}

void MailboxEdit::add_removal(Removal removal) {
  removal.modseq = header_.modseq;
  for (const char* prefix : {key::vanished, key::removals})
    draft_.assume(key::numbered(prefix, header_.removals), false);
  draft_.put_uncached(key::numbered(key::vanished, header_.removals), Vanished{removal.modseq, removal.uids});
  draft_.put_uncached(key::numbered(key::removals, header_.removals++), removal);
  while (header_.removals - header_.forgotten > context_.limits().vanished_entries) {
    draft_.assume(key::numbered(key::vanished, header_.forgotten), true);
    draft_.erase(key::numbered(key::vanished, header_.forgotten++));
  }
}

void MailboxEdit::take_modseq() {
  if (!std::exchange(has_modseq_, true)) ++header_.modseq;
}

void MailboxEdit::touch(Uid uid) {
  take_modseq();
  touched_.push_back(uid);
}

void MailboxEdit::write_to_tail(Message& message) {
  MailboxHeader::Shard& shard = header_.shards[header_.shard_of(message.uid)];
  shard.counts.add(message);
  message.modseq = shard.modseq = header_.modseq;
  offer(message.flags.keywords);
  draft_.put_uncached(key::message(message.uid), message);
}

void MailboxEdit::offer(const std::vector<std::string>& keywords) {
  for (const std::string& keyword : keywords) {
    const auto is_it = [&](const std::string& offered) { return equals_ignoring_case(offered, keyword); };
    if (header_.keywords.size() < max_offered_keywords && std::ranges::none_of(header_.keywords, is_it)) {
      header_.keywords.push_back(keyword);
    }
  }
}

Result<UidSet> MailboxEdit::gaps_of(std::uint32_t shard) {
  return TRY(draft_.find<Gaps>(key::numbered(key::gaps, shard))).value_or(Gaps()).uids;
}

void MailboxEdit::set_gaps(std::uint32_t shard, UidSet uids) {
  header_.gaps_changed = header_.modseq;
  if (uids.empty()) return draft_.erase(key::numbered(key::gaps, shard));
  draft_.put(key::numbered(key::gaps, shard), Gaps{std::move(uids)});
}

}  // namespace restante::mail
