#include "core/transfer/import_plan.h"

#include "core/transfer/digest.h"
#include "core/transfer/sorter.h"

namespace restante::transfer {
namespace {

bool is_up_to_date(const ImportJournal::Entry& entry, const Matched& message, std::uint32_t origin) {
  return message.uid != 0 && entry.uid == message.uid && entry.source_uid == message.listed.uid &&
         entry.origin == origin && entry.flags == message.listed.flags && entry.unsettled.empty();
}

void add_flags_of(const ImportJournal::Entry& entry, std::vector<mail::Flags>& flags_before) {
  flags_before.insert(flags_before.end(), entry.unsettled.begin(), entry.unsettled.end());
  flags_before.push_back(entry.flags);
}

// One folder can come from several places and with other keys, such as from its Maildir and then over IMAP.
// A message that both have under one UID shows that; an equal UIDVALIDITY alone could be chance.
class Planner : Pinned {
 public:
  Planner(const FolderListing& listing, const Match& match, std::uint32_t origin, bool brings_back)
      : listing_(listing),
        match_(match),
        scratch_(listing.messages.scratch()),
        origin_(origin),
        origins_{origin},
        brings_back_(brings_back),
        listed_(scratch_),
        unlisted_(scratch_),
        plan_{Spool<Listed>(scratch_), Spool<ImportPlan::Outdated>(scratch_),
              Spool<ImportPlan::Departed>(scratch_), Spool<ImportPlan::Departed>(scratch_),
              Spool<mail::BlobId>(scratch_)} {}

  Result<ImportPlan> run(ImportJournal& journal) {
    TRY(sort_entries(journal));
    Spool<ListedEntry>::Cursor listed(listed_);
    Spool<UnlistedEntry>::Cursor unlisted(unlisted_);
    std::uint64_t position = 0;
    TRY(match_.messages.for_each([&](Matched& message) -> Result<void> {
      const auto own = TRY(listed.take_if([&](const ListedEntry& it) { return it.first == position; }));
      ++position;
      if (message.uid != 0) ++plan_.present;
      if (own && is_up_to_date(own->second, message, origin_)) return {};
      std::vector<mail::Flags> before;
      if (own) add_flags_of(own->second, before);
      if (before.empty()) before = TRY(under_other_keys(message, unlisted));
      if (before.empty()) before = TRY(under_earlier_keys(message));
      return decide(std::move(message), std::move(before));
    }));
    TRY(find_departed());
    TRY(find_superseded());
    return std::move(plan_);
  }

 private:
  using ListedEntry = std::pair<std::uint64_t, ImportJournal::Entry>;  // With the position of its key.
  using UnlistedEntry = std::pair<mail::BlobId, ImportJournal::Entry>;

  static auto order_of(const UnlistedEntry& it) {
    return std::tuple(it.second.uid, it.second.origin, rank_of(it.first));
  }

  Result<void> sort_entries(ImportJournal& journal) {
    Sorter<ListedEntry> listed(scratch_, ordered_by(&ListedEntry::first));
    Sorter<UnlistedEntry> unlisted(scratch_,
                                   ordered_by([](const UnlistedEntry& it) { return order_of(it); }));
    Spool<Match::Key>::Cursor keys(match_.keys);
    TRY(journal.for_each([&](const mail::BlobId& key, const ImportJournal::Entry& entry) -> Result<void> {
      if (match_.shared.contains(entry.uid)) origins_.insert(entry.origin);
      TRY(keys.skip_while([&](const Match::Key& it) { return rank_of(it.key) < rank_of(key); }));
      bool is_listed = false;
      while (const auto copy = TRY(keys.take_if([&](const Match::Key& it) { return it.key == key; }))) {
        is_listed = true;
        TRY(listed.push({copy->position, entry}));
      }
      return is_listed ? Result<void>() : unlisted.push({key, entry});
    }));
    TRY(refile_twins(TRY(std::move(listed).finish()), unlisted));
    unlisted_ = TRY(std::move(unlisted).finish());
    return {};
  }

  // Identical messages are numbered, so each takes another's key when an earlier one leaves. The entry under
  // that key is still about the other, which is then no longer listed.
  Result<void> refile_twins(const Spool<ListedEntry>& listed, Sorter<UnlistedEntry>& unlisted) {
    if (listed.empty()) return {};
    Spool<ListedEntry>::Cursor entries(listed);
    std::uint64_t position = 0;
    return match_.messages.for_each([&](const Matched& message) -> Result<void> {
      const auto own = TRY(entries.take_if([&](const ListedEntry& it) { return it.first == position; }));
      ++position;
      if (!own) return {};
      const ImportJournal::Entry& entry = own->second;
      const bool is_a_twins = entry.uid != message.uid &&
                              (match_.here.contains(entry.uid) || match_.shared.contains(message.uid));
      if (!is_a_twins) return listed_.push(*own);
      UnlistedEntry refiled{key_of(message.listed.key, std::string("displaced"), entry.uid), entry};
      refiled.second.carried = entry.carried.value_or(message.listed.key);
      if (match_.here.contains(entry.uid)) TRY(plan_.first.push(refiled));
      return unlisted.push(refiled);
    });
  }

  // The flags that imports from other places have noted of this message.
  Result<std::vector<mail::Flags>> under_other_keys(const Matched& message,
                                                    Spool<UnlistedEntry>::Cursor& unlisted) const {
    std::vector<mail::Flags> noted;
    const mail::Uid uid = message.listed.uid;
    if (uid == 0 || match_.header.uid_validity != listing_.uid_validity) return noted;
    TRY(unlisted.skip_while([&](const UnlistedEntry& it) { return it.second.uid < uid; }));
    while (const auto next =
               TRY(unlisted.take_if([&](const UnlistedEntry& it) { return it.second.uid == uid; }))) {
      const ImportJournal::Entry& entry = next->second;
      const bool is_removed_here = message.uid == 0 && entry.source_uid == uid &&
                                   !match_.others.contains(uid) && origins_.contains(entry.origin);
      if (is_removed_here || message.uid == uid) add_flags_of(entry, noted);
    }
    return noted;
  }

  // Those that this folder has noted of it while it had another key, as a twin does.
  Result<std::vector<mail::Flags>> under_earlier_keys(const Matched& message) const {
    std::vector<mail::Flags> noted;
    if (message.uid == 0) return noted;
    const auto wanted = std::pair(message.uid, origin_);
    const auto about = [](const UnlistedEntry& it) { return std::pair(it.second.uid, it.second.origin); };
    auto next = TRY(unlisted_.first_not([&](const UnlistedEntry& it) { return about(it) < wanted; }));
    while (next && about(*next) == wanted) {
      const UnlistedEntry last = *std::move(next);
      add_flags_of(last.second, noted);
      next =
          TRY(unlisted_.first_not([&](const UnlistedEntry& it) { return order_of(it) <= order_of(last); }));
    }
    return noted;
  }

  Result<void> decide(Matched message, std::vector<mail::Flags> flags_before) {
    if (message.uid != 0) return plan_.outdated.push({std::move(message), std::move(flags_before)});
    if (!flags_before.empty() && !brings_back_) {
      ++plan_.removed_here;
      return {};
    }
    const ImportJournal::Entry returning = entry_for(message, origin_, flags_before);
    if (!returning.unsettled.empty()) TRY(plan_.first.push({message.listed.key, returning}));
    return plan_.wanted.push(std::move(message.listed));
  }

  // Another place may have been read later than this one was copied, or have another message under that UID.
  Result<bool> was_there(const ImportJournal::Entry& entry) const {
    if (entry.origin == origin_) return true;
    const mail::Uid uid = entry.source_uid;
    if (!origins_.contains(entry.origin) || uid == 0 || uid >= listing_.uid_next) return false;
    return !TRY(listing_.has_uid(uid));
  }

  Result<void> find_departed() {
    mail::Uid last = 0;
    return unlisted_.for_each([&](const UnlistedEntry& it) -> Result<void> {
      const ImportJournal::Entry& entry = it.second;
      if (!match_.others.contains(entry.uid) || entry.uid == last || !TRY(was_there(entry))) return {};
      last = entry.uid;
      return plan_.departed.push(it);
    });
  }

  Result<void> find_superseded() {
    const mail::UidSet paired = match_.here - match_.others;
    return unlisted_.for_each([&](const UnlistedEntry& it) {
      if (it.second.origin == origin_ && !match_.here.contains(it.second.uid)) ++plan_.untraced;
      const bool has_new_key = it.second.origin == origin_ && paired.contains(it.second.uid);
      return has_new_key ? plan_.superseded.push(it.first) : Result<void>();
    });
  }

  const FolderListing& listing_;
  const Match& match_;
  Scratch scratch_;
  std::uint32_t origin_;
  std::set<std::uint32_t> origins_;  // The places of this folder.
  bool brings_back_;
  Spool<ListedEntry> listed_;      // In the order of the matched messages.
  Spool<UnlistedEntry> unlisted_;  // By their UIDs here.
  ImportPlan plan_;
};

}  // namespace

ImportJournal::Entry entry_for(const Matched& message, std::uint32_t origin,
                               std::span<const mail::Flags> flags_before) {
  ImportJournal::Entry entry{origin, message.uid, message.listed.uid, message.listed.flags};
  for (const mail::Flags& it : flags_before) {
    if (it != entry.flags && std::ranges::count(entry.unsettled, it) == 0) entry.unsettled.push_back(it);
  }
  return entry;
}

Result<ImportPlan> plan_import(const FolderListing& listing, const Match& match, ImportJournal& journal,
                               std::uint32_t origin, bool brings_back) {
  return Planner(listing, match, origin, brings_back).run(journal);
}

}  // namespace restante::transfer
