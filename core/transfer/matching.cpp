#include "core/transfer/matching.h"

#include <algorithm>

#include "core/transfer/digest.h"
#include "core/transfer/sorter.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

constexpr std::uint32_t entries_at_once = 2048;

// Each step walks two lists that are in the same order: first that of UIDs, then that of keys.
class Matcher : Pinned {
 public:
  Matcher(mail::Context& context, Source& source, const FolderListing& listing, Report& report,
          const IsKnownPair& is_known)
      : context_(context),
        source_(source),
        listing_(listing),
        report_(report),
        is_known_(is_known),
        scratch_(listing.messages.scratch()),
        match_{Spool<Matched>(scratch_), Spool<Match::Key>(scratch_)},
        strays_(scratch_,
                ordered_by([](const Stray& it) { return std::pair(rank_of(it.first), it.second); })) {}

  Result<Match> run(const mail::MailboxRef& mailbox) {
    mail::MailboxView view = TRY(mail::MailboxView::open(context_, mailbox));
    match_.header = view.header();
    Spool<Listed>::Cursor listed(listing_.messages);
    for (const mail::UidSet& part : view.uids().split(entries_at_once))
      TRY(pair_by_uid(mailbox, TRY(read_entries(view, part)).messages, listed));
    match_.here = view.uids() - undecided_;
    if (match_.header.uid_validity == listing_.uid_validity)
      match_.usurpers = match_.usurpers | (view.uids() & listing_.unlisted_uids);
    TRY(sort_keys());
    TRY(note_pairs(TRY(pair_by_key())));
    return std::move(match_);
  }

 private:
  using Stray = std::pair<mail::BlobId, mail::Uid>;   // Here, and not listed under its UID.
  using Found = std::pair<std::uint64_t, mail::Uid>;  // A position in the listing, and the stray that it is.

  Result<std::optional<Listed>> listed_under(mail::Uid uid, Spool<Listed>::Cursor& listed) const {
    if (match_.header.uid_validity != listing_.uid_validity) return std::nullopt;
    TRY(listed.skip_while([&](const Listed& it) { return it.uid != 0 && it.uid < uid; }));
    return listed.take_if([&](const Listed& it) { return it.uid == uid; });
  }

  Result<void> pair_by_uid(const mail::MailboxRef& mailbox, std::vector<mail::Message> entries,
                           Spool<Listed>::Cursor& listed) {
    mail::UidSet same;
    std::vector<mail::Message> doubtful_here;
    std::vector<Listed> doubtful_there;
    for (mail::Message& here : entries) {
      std::optional<Listed> there = TRY(listed_under(here.uid, listed));
      if (!there) {
        TRY(strays_.push({here.lasting_id(), here.uid}));
      } else if (there->key == here.lasting_id() || (is_known_ && TRY(is_known_(*there, here)))) {
        same.append(here.uid);
      } else {
        doubtful_here.push_back(std::move(here));
        doubtful_there.push_back(*std::move(there));
      }
    }
    same = same | TRY(compare_bytes(mailbox, doubtful_here, doubtful_there));
    for (const auto& [first, last] : same.ranges()) match_.shared.append(first, last);
    return {};
  }

  // Keys differ if one came by IMAP and the other is a file, or an export. Returns those that are the same.
  Result<mail::UidSet> compare_bytes(const mail::MailboxRef& mailbox, std::span<const mail::Message> entries,
                                     std::span<const Listed> listed) {
    Digests here;
    Digests there;
    TRY(read_stored(context_, mailbox, entries, here));
    TRY(source_.read(listed, there));
    mail::UidSet same;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const Result<mail::BlobId>& digest = there.of(i);
      if (digest && here.of(i) && *here.of(i) == *digest) {
        same.append(entries[i].uid);
        continue;
      }
      report_.accept(source_.place_of(listed[i]), tolerate(Errc::not_found, digest));
      (digest ? match_.usurpers : undecided_).append(entries[i].uid);
      TRY(strays_.push({entries[i].lasting_id(), entries[i].uid}));
    }
    return same;
  }

  Result<void> sort_keys() {
    Sorter<Match::Key> keys(scratch_, ordered_by([](const Match::Key& it) { return rank_of(it.key); }));
    std::uint64_t position = 0;
    TRY(listing_.messages.for_each([&](const Listed& it) {
      if (undecided_.contains(it.uid)) return keys.push({it.key, Match::Key::left_out});
      return keys.push({it.key, position++, match_.shared.contains(it.uid)});
    }));
    match_.keys = TRY(std::move(keys).finish());
    return {};
  }

  // Copies of one message pair off in their order.
  Result<Spool<Found>> pair_by_key() {
    Sorter<Found> found(scratch_);
    Sorter<mail::Uid> others(scratch_);
    Spool<Match::Key>::Cursor keys(match_.keys);
    TRY(TRY(std::move(strays_).finish()).for_each([&](const Stray& stray) -> Result<void> {
      TRY(keys.skip_while(
          [&](const Match::Key& it) { return !it.may_pair() || rank_of(it.key) < rank_of(stray.first); }));
      const auto listed = TRY(keys.take_if([&](const Match::Key& it) { return it.key == stray.first; }));
      return listed ? found.push({listed->position, stray.second}) : others.push(stray.second);
    }));
    TRY(TRY(std::move(others).finish()).for_each([&](mail::Uid uid) -> Result<void> {
      if (!undecided_.contains(uid)) match_.others.append(uid);
      return {};
    }));
    return std::move(found).finish();
  }

  Result<void> note_pairs(const Spool<Found>& by_key) {
    Spool<Found>::Cursor cursor(by_key);
    return listing_.messages.for_each([&](Listed& listed) -> Result<void> {
      if (undecided_.contains(listed.uid)) return {};
      const auto found =
          TRY(cursor.take_if([&](const Found& it) { return it.first == match_.messages.size(); }));
      const mail::Uid uid = match_.shared.contains(listed.uid) ? listed.uid : found.value_or(Found()).second;
      return match_.messages.push({std::move(listed), uid});
    });
  }

  mail::Context& context_;
  Source& source_;
  const FolderListing& listing_;
  Report& report_;
  const IsKnownPair& is_known_;
  Scratch scratch_;
  Match match_;
  Sorter<Stray> strays_;
  mail::UidSet undecided_;  // On both sides, for what may or may not be the same message.
};

}  // namespace

Result<bool> Match::is_listed(const mail::BlobId& key) const {
  const auto found = TRY(keys.first_not([&](const Key& it) { return rank_of(it.key) < rank_of(key); }));
  return found && found->key == key;
}

Result<Match> match_folder(mail::Context& context, const mail::MailboxRef& mailbox, Source& source,
                           const FolderListing& listing, Report& report, const IsKnownPair& is_known) {
  return Matcher(context, source, listing, report, is_known).run(mailbox);
}

Result<Counterparts> read_counterparts(mail::MailboxView& view, std::span<const Matched> window) {
  std::map<mail::Uid, std::size_t> index_by_uid;
  for (std::size_t index = 0; index < window.size(); ++index) {
    if (window[index].uid != 0) index_by_uid.emplace(window[index].uid, index);
  }
  Counterparts found;
  found.entries = TRY(read_entries(view, mail::UidSet::keys_of(index_by_uid))).messages;
  for (const mail::Message& entry : found.entries) found.indexes.push_back(index_by_uid.at(entry.uid));
  return found;
}

}  // namespace restante::transfer
