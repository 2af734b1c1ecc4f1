#include "core/transfer/renamed_folders.h"

#include <fmt/core.h>

#include <deque>

#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/transfer/folders.h"
#include "core/transfer/import_journal.h"
#include "core/transfer/sorter.h"

namespace restante::transfer {
namespace {

std::string_view last_level(std::string_view name) {
  return name.substr(name.rfind(mail::hierarchy_separator) + 1);
}

//   After     Durable                                       A reader sees  The next run
//   1 record  the folder's new place, with its former name  nothing        goes on with step 2
//   2 rename  and the mailbox's new name                    that name      goes on with step 3
//   3 record  and the same name in the record               the same       has nothing to do
//
// A wrong guess costs no mail: the import that follows makes the mailbox hold what the folder does.
class Renames : Pinned {
 public:
  Renames(mail::Account& account, Source& source, const Contents& contents, ImportedFolders& records,
          Report& report)
      : account_(account), source_(source), contents_(contents), records_(records), report_(report) {}

  Result<std::set<std::string>> run() {
    std::set<std::string> waiting;
    for (const ImportedFolder& it : records_.all()) {
      if (it.source == contents_.place && it.name != mail::inbox_name) candidates_.push_back(it);
    }
    if (candidates_.empty()) return waiting;
    for (const Folder& folder : contents_.folders) present_.emplace(folder.place, &folder);
    for (const Folder& folder : contents_.folders) TRY(sort_out(folder));
    for (; !newcomers_.empty(); newcomers_.pop_front()) {
      const Folder& folder = *newcomers_.front();
      const Result<std::optional<ImportedFolder>> former = find_former(folder);
      if (!report_.accept(folder.place, former)) waiting.insert(folder.place);
      if (former && *former) TRY(hand_over(**former, with_usable_name(folder)));
    }
    return waiting;
  }

 private:
  Result<void> sort_out(const Folder& folder) {
    const Folder usable = with_usable_name(folder);
    if (!mail::check_mailbox_name(usable.name)) return {};
    const auto found = TRY(records_.find(contents_.place, usable));
    if (!found) newcomers_.push_back(&folder);
    if (!found || !found->is_recorded) return {};
    users_[found->record.mailbox].insert(folder.place);
    return give_name(found->record, found->name, usable.name);
  }

  // What it has to say is said when the folder is imported.
  Result<FolderListing> open_quietly(const Folder& folder) {
    const Report loud = std::exchange(report_, {});
    Result<FolderListing> listing = source_.open(folder);
    report_ = loud;
    return listing;
  }

  Result<std::optional<ImportedFolder>> find_former(const Folder& folder) {
    const FolderListing listing = TRY(open_quietly(folder));
    // Most are renamed with their parent.
    std::ranges::stable_partition(candidates_, [&](const ImportedFolder& it) {
      return last_level(it.name) == last_level(folder.name);
    });
    bool may_have_missed = false;
    for (const ImportedFolder& record : candidates_) {
      if (record.uid_validity != listing.uid_validity || !TRY(has_left(record))) continue;
      if (!TRY(account_.is_active(record.mailbox))) continue;
      may_have_missed = !listing.is_complete && listing.uid_validity != 0;
      if (!TRY(is_same(record, listing))) continue;
      const Result<void> gone =
          present_.contains(record.place) ? Result<void>() : source_.check_gone(record.place);
      if (!gone) return fail(fmt::format("it seems to be {} under a new name", record.name), gone.error());
      return record;
    }
    if (may_have_missed) return fail(Errc::io, "it may have been renamed, and could not be read whole");
    return std::nullopt;
  }

  // Its place has no folder, or one with other UIDs.
  Result<bool> has_left(const ImportedFolder& record) {
    const std::set<std::string>& users = users_[record.mailbox];
    if (users.size() > users.count(record.place)) return false;
    const auto folder = present_.find(record.place);
    if (folder == present_.end()) return true;
    if (record.uid_validity == 0) return false;
    if (!uid_validities_.contains(record.place))
      uid_validities_.emplace(record.place, TRY(open_quietly(*folder->second)).uid_validity);
    return uid_validities_.at(record.place) != record.uid_validity;
  }

  // Folders can share a UIDVALIDITY, or have none. So half of the messages of one must be the other's.
  Result<bool> is_same(const ImportedFolder& record, const FolderListing& listing) {
    Sorter<mail::BlobId> sorter(listing.messages.scratch(), ordered_by(rank_of));
    TRY(listing.messages.for_each(
        [&](const Listed& it) { return sorter.push(known_key(source_, record, listing, it)); }));
    const Spool<mail::BlobId> keys = TRY(std::move(sorter).finish());
    Spool<mail::BlobId>::Cursor cursor(keys);
    std::uint64_t noted = 0;
    std::uint64_t common = 0;
    TRY(ImportJournal(account_, record.mailbox)
            .for_each([&](const mail::BlobId& key, const ImportJournal::Entry& entry) -> Result<void> {
              if (entry.origin != record.origin) return {};
              ++noted;
              TRY(cursor.skip_while([&](const mail::BlobId& it) { return rank_of(it) < rank_of(key); }));
              if (TRY(cursor.take_if([&](const mail::BlobId& it) { return it == key; }))) ++common;
              return {};
            }));
    if (common > 0) return 2 * common >= std::min(noted, keys.size());
    if (noted > 0 || listing.uid_validity == 0 || !listing.is_complete) return false;
    const mail::MailboxHeader header =
        TRY(mail::Mailbox(account_.context(), {account_.id(), record.mailbox}).read_header());
    return header.counts().usage.messages == 0 && header.uid_next <= listing.uid_next;
  }

  Result<void> hand_over(const ImportedFolder& former, const Folder& usable) {
    ImportedFolder record = former;
    record.place = usable.place;
    record.arrivals.reset();
    ++record.renames;
    TRY(records_.replace(former, record));
    std::erase(candidates_, former);
    users_[record.mailbox] = {usable.place};
    report_.notice(usable.name, fmt::format("it has been renamed from {} at the source", former.name));
    TRY(give_name(record, TRY(account_.read_entry(record.mailbox)).name, usable.name));
    // The folder that has taken its place may have come from yet another.
    const auto successor = present_.find(former.place);
    return successor == present_.end() ? Result<void>() : sort_out(*successor->second);
  }

  Result<void> give_name(ImportedFolder record, const std::string& now, const std::string& wanted) {
    if (record.name == wanted || now == mail::inbox_name) return {};
    const std::string detour = "import-" + record.mailbox.hex();  // Since no mailbox can go under itself.
    if (now == record.name || now == detour) {
      const bool goes_under = mail::is_at_or_under(wanted, now);
      if (goes_under) TRY(rename(record.mailbox, now, detour));
      const Result<void> renamed = rename(record.mailbox, goes_under ? detour : now, wanted);
      TRY(tolerate(Errc::exists, renamed));
      if (!renamed) {
        report_.shortfall(now, fmt::format("it is {} at the source, which is another mailbox here", wanted));
        return {};
      }
    }
    record.name = wanted;
    return records_.put(record);
  }

  // Those under it follow their own folders.
  Result<void> rename(const mail::MailboxId& id, const std::string& from, const std::string& to) {
    return rename_mailbox(account_, from, to, id, [&](const mail::MailboxEntry& it) { return it.id != id; });
  }

  mail::Account& account_;
  Source& source_;
  const Contents& contents_;
  ImportedFolders& records_;
  Report& report_;
  std::vector<ImportedFolder> candidates_;
  std::deque<const Folder*> newcomers_;
  std::map<std::string, const Folder*> present_;  // By place, like the next.
  std::map<std::string, std::uint32_t> uid_validities_;
  std::map<mail::MailboxId, std::set<std::string>> users_;  // The places whose mail goes there.
};

}  // namespace

Result<std::set<std::string>> follow_renames(mail::Account& account, Source& source, const Contents& contents,
                                             ImportedFolders& records, Report& report) {
  return Renames(account, source, contents, records, report).run();
}

}  // namespace restante::transfer
