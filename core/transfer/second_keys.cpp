#include "core/transfer/second_keys.h"

#include <set>

#include "core/transfer/sorter.h"

namespace restante::transfer {
namespace {

using Noted = std::pair<std::uint64_t, mail::Uid>;  // A position in the listing, and one of Match::others.

Result<Spool<Noted>> find_noted(const Match& match, ImportJournal& journal) {
  Sorter<Noted> noted(match.messages.scratch());
  Spool<Match::Key>::Cursor keys(match.keys);
  TRY(journal.for_each([&](const mail::BlobId& key, const ImportJournal::Entry& entry) -> Result<void> {
    if (!match.others.contains(entry.uid)) return {};
    TRY(keys.skip_while(
        [&](const Match::Key& it) { return !it.may_pair() || rank_of(it.key) < rank_of(key); }));
    const auto listed = TRY(keys.take_if([&](const Match::Key& it) { return it.key == key; }));
    return listed ? noted.push({listed->position, entry.uid}) : Result<void>();
  }));
  return std::move(noted).finish();
}

}  // namespace

Result<void> pair_by_second_keys(Match& match, ImportJournal& journal) {
  if (match.others.empty()) return {};
  const Spool<Noted> noted = TRY(find_noted(match, journal));
  if (noted.empty()) return {};
  Spool<Noted>::Cursor cursor(noted);
  Spool<Matched> messages(noted.scratch());
  std::set<mail::Uid> paired;
  TRY(match.messages.for_each([&](Matched& message) -> Result<void> {
    const auto found = TRY(cursor.take_if([&](const Noted& it) { return it.first == messages.size(); }));
    if (found && message.uid == 0 && paired.insert(found->second).second) message.uid = found->second;
    return messages.push(std::move(message));
  }));
  mail::UidSet uids;
  for (const mail::Uid uid : paired) uids.append(uid);
  match.messages = std::move(messages);
  match.others = match.others - uids;
  return {};
}

}  // namespace restante::transfer
