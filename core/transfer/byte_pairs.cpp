#include "core/transfer/byte_pairs.h"

#include "core/transfer/digest.h"
#include "core/transfer/sorter.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

constexpr std::size_t digests_at_once = 1024;

using JournalEntry = ImportJournal::Entry;
using Second = std::chrono::sys_seconds;

// Those that this folder and the mailbox have for one message, as an earlier run has found.
Result<mail::UidSet> find_vouched(ImportJournal& journal, const FolderListing& listing,
                                  std::uint32_t origin) {
  using KeyedUid = std::pair<mail::BlobId, mail::Uid>;
  const Scratch& scratch = listing.messages.scratch();
  Sorter<KeyedUid> sorter(scratch, ordered_by([](const KeyedUid& it) { return rank_of(it.first); }));
  TRY(listing.messages.for_each([&](const Listed& it) { return sorter.push({it.key, it.uid}); }));
  const Spool<KeyedUid> keys = TRY(std::move(sorter).finish());
  Spool<KeyedUid>::Cursor cursor(keys);
  Sorter<mail::Uid> found(scratch);
  TRY(journal.for_each([&](const mail::BlobId& key, const JournalEntry& entry) -> Result<void> {
    TRY(cursor.skip_while([&](const KeyedUid& it) { return rank_of(it.first) < rank_of(key); }));
    const auto listed =
        TRY(cursor.take_if([&](const KeyedUid& it) { return it == KeyedUid(key, entry.uid); }));
    return listed && entry.origin == origin ? found.push(entry.uid) : Result<void>();
  }));
  return as_set(std::move(found));
}

using Doubted = std::pair<std::uint64_t, bool>;  // A position, and whether the journal has its key at all.

Result<Spool<Doubted>> find_doubted(const Match& match, ImportJournal& journal, std::uint32_t origin) {
  Sorter<Doubted> doubted(match.keys.scratch());
  Spool<Match::Key>::Cursor keys(match.keys);
  const auto doubt_while = [&](bool is_noted, const auto& is_next) -> Result<void> {
    while (const auto key = TRY(keys.take_if(is_next))) TRY(doubted.push({key->position, is_noted}));
    return {};
  };
  TRY(journal.for_each([&](const mail::BlobId& key, const JournalEntry& entry) -> Result<void> {
    TRY(doubt_while(false, [&](const Match::Key& it) { return rank_of(it.key) < rank_of(key); }));
    const auto has_key = [&](const Match::Key& it) { return it.key == key; };
    return entry.origin == origin ? keys.skip_while(has_key) : doubt_while(true, has_key);
  }));
  TRY(doubt_while(false, [](const Match::Key&) { return true; }));
  return std::move(doubted).finish();
}

// Without `are_noted`, a message that does not carry its key has been paired by its bytes already.
Result<bool> any_differs(mail::MailboxView& view, mail::Context& context, Source& source,
                         std::span<const Matched> window, bool are_noted) {
  Counterparts all = TRY(read_counterparts(view, window));
  std::vector<mail::Message> entries;
  std::vector<Listed> listed;
  for (std::size_t i = 0; i < all.entries.size(); ++i) {
    const Listed& there = window[all.indexes[i]].listed;
    if (!are_noted && there.key != all.entries[i].lasting_id()) continue;
    entries.push_back(std::move(all.entries[i]));
    listed.push_back(there);
  }
  Digests here;
  Digests there;
  TRY(read_stored(context, view.ref(), entries, here));
  TRY(source.read(listed, there));
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (here.of(i) && there.of(i) && *here.of(i) != *there.of(i)) return true;
  }
  return false;
}

Result<bool> has_second(const Spool<Second>& sorted, Second second) {
  return TRY(sorted.first_not([&](Second it) { return it < second; })) == second;
}

// Only messages that have one of their second on the other side are read.
class ByteMatcher : Pinned {
 public:
  ByteMatcher(mail::Context& context, const Intake& intake, const Match& match, ImportJournal& journal)
      : context_(context),
        intake_(intake),
        match_(match),
        journal_(journal),
        scratch_(match.keys.scratch()),
        here_(scratch_, ordered_by(&PrintHere::first)),
        there_(scratch_, ordered_by(&PrintThere::first)),
        seconds_here_(scratch_) {}

  Result<bool> run(const Spool<Listed>& unknown) {
    const Spool<JournalEntry> imported = TRY(find_imported());
    if (imported.empty()) return false;
    Sorter<Second> sorter(scratch_);
    TRY(unknown.for_each([&](const Listed& it) { return sorter.push(it.received.utc); }));
    const Spool<Second> seconds_there = TRY(std::move(sorter).finish());
    mail::MailboxView view = TRY(mail::MailboxView::open(context_, intake_.mailbox));
    TRY(imported.in_windows(digests_at_once,
                            [&](auto window) { return read_here(view, window, seconds_there); }));
    const Spool<Second> seconds_here = TRY(std::move(seconds_here_).finish());
    if (seconds_here.empty()) return false;
    TRY(unknown.in_windows(digests_at_once, [&](auto window) { return read_there(window, seconds_here); }));
    return pair_off();
  }

 private:
  // Each begins with a hash of bytes and date.
  using PrintHere = std::pair<mail::BlobId, JournalEntry>;
  using PrintThere = std::pair<mail::BlobId, mail::BlobId>;  // With its key.

  // One entry for each, by UID. Under one UIDVALIDITY, another UID is another message.
  Result<Spool<JournalEntry>> find_imported() {
    const std::uint32_t uid_validity = intake_.listing.uid_validity;
    const bool shares_uids = uid_validity == match_.header.uid_validity;
    Sorter<JournalEntry> sorter(
        scratch_, ordered_by([](const JournalEntry& it) { return std::pair(it.uid, it.source_uid == 0); }));
    TRY(journal_.for_each([&](const mail::BlobId&, const JournalEntry& entry) {
      return match_.others.contains(entry.uid) ? sorter.push(entry) : Result<void>();
    }));
    Spool<JournalEntry> imported(scratch_);
    mail::Uid last = 0;
    TRY(TRY(std::move(sorter).finish()).for_each([&](const JournalEntry& it) {
      const bool is_passed =
          std::exchange(last, it.uid) == it.uid || (shares_uids && it.source_uid == it.uid);
      return is_passed ? Result<void>() : imported.push(it);
    }));
    return imported;
  }

  Result<void> read_here(mail::MailboxView& view, std::span<const JournalEntry> window,
                         const Spool<Second>& wanted) {
    std::map<mail::Uid, JournalEntry> by_uid;
    for (const JournalEntry& it : window) by_uid.emplace(it.uid, it);
    std::vector<mail::Message> messages;
    for (mail::Message& it : TRY(read_entries(view, mail::UidSet::keys_of(by_uid))).messages) {
      if (TRY(has_second(wanted, it.received.utc))) messages.push_back(std::move(it));
    }
    Digests digests;
    TRY(read_stored(context_, view.ref(), messages, digests));
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (!digests.of(i)) continue;
      JournalEntry& entry = by_uid.at(messages[i].uid);
      entry.carried = messages[i].lasting_id();
      TRY(here_.push({key_of(*digests.of(i), messages[i].received.utc), std::move(entry)}));
      TRY(seconds_here_.push(messages[i].received.utc));
    }
    return {};
  }

  Result<void> read_there(std::span<const Listed> window, const Spool<Second>& wanted) {
    std::vector<Listed> messages;
    for (const Listed& it : window) {
      if (TRY(has_second(wanted, it.received.utc))) messages.push_back(it);
    }
    Digests digests;
    TRY(intake_.source.read(messages, digests));
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (digests.of(i))
        TRY(there_.push({key_of(*digests.of(i), messages[i].received.utc), messages[i].key}));
    }
    return {};
  }

  // The entry stays as it is under its second key, so that only what the source has changed since counts.
  Result<bool> pair_off() {
    const Spool<PrintHere> here = TRY(std::move(here_).finish());
    Spool<PrintHere>::Cursor cursor(here);
    bool has_pair = false;
    TRY(TRY(std::move(there_).finish())
            .in_windows(digests_at_once, [&](std::span<const PrintThere> window) -> Result<void> {
              for (const PrintThere& there : window) {
                TRY(cursor.skip_while([&](const PrintHere& it) { return it.first < there.first; }));
                const auto found =
                    TRY(cursor.take_if([&](const PrintHere& it) { return it.first == there.first; }));
                if (found) journal_.set(there.second, found->second);
                has_pair = has_pair || found;
              }
              return journal_.write();
            }));
    return has_pair;
  }

  mail::Context& context_;
  const Intake& intake_;
  const Match& match_;
  ImportJournal& journal_;
  Scratch scratch_;
  Sorter<PrintHere> here_;
  Sorter<PrintThere> there_;
  Sorter<Second> seconds_here_;
};

}  // namespace

IsKnownPair known_from(ImportJournal& journal, const FolderListing& listing, std::uint32_t origin) {
  return [&journal, &listing, origin, vouched = std::optional<mail::UidSet>()](
             const Listed& there, const mail::Message&) mutable -> Result<bool> {
    if (!vouched) vouched = TRY(find_vouched(journal, listing, origin));
    return vouched->contains(there.uid);
  };
}

Result<Unvouched> Unvouched::find(const Match& match, ImportJournal& journal, std::uint32_t origin) {
  const Scratch& scratch = match.keys.scratch();
  Unvouched found{Spool<Matched>(scratch), Spool<Matched>(scratch), Spool<Listed>(scratch)};
  if (match.here.empty()) return found;
  const Spool<Doubted> doubted = TRY(find_doubted(match, journal, origin));
  if (doubted.empty()) return found;
  Spool<Doubted>::Cursor cursor(doubted);
  std::uint64_t position = 0;
  TRY(match.messages.for_each([&](Matched& message) -> Result<void> {
    const auto doubt = TRY(cursor.take_if([&](const Doubted& it) { return it.first == position; }));
    ++position;
    if (!doubt) return {};
    if (message.uid == 0)
      return doubt->second ? Result<void>() : found.unknown.push(std::move(message.listed));
    // The key of a message that has been scanned is made of its bytes.
    if (message.listed.location.digest) return {};
    return (doubt->second ? found.noted : found.unnoted).push(std::move(message));
  }));
  return found;
}

Result<bool> has_false_pair(mail::Context& context, const Intake& intake, const Unvouched& unvouched) {
  if (unvouched.noted.empty() && unvouched.unnoted.empty()) return false;
  mail::MailboxView view = TRY(mail::MailboxView::open(context, intake.mailbox));
  bool differs = false;
  for (const bool are_noted : {true, false}) {
    const Spool<Matched>& pairs = are_noted ? unvouched.noted : unvouched.unnoted;
    TRY(pairs.in_windows(digests_at_once, [&](std::span<const Matched> window) -> Result<void> {
      differs = differs || TRY(any_differs(view, context, intake.source, window, are_noted));
      return {};
    }));
  }
  return differs;
}

Result<bool> learn_second_keys(mail::Context& context, const Intake& intake, const Match& match,
                               const Spool<Listed>& unknown, ImportJournal& journal) {
  if (unknown.empty() || match.others.empty()) return false;
  return ByteMatcher(context, intake, match, journal).run(unknown);
}

}  // namespace restante::transfer
