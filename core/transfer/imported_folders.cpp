#include "core/transfer/imported_folders.h"

#include <fmt/core.h>

#include "core/mail/account/registry.h"
#include "core/transfer/bookmarks.h"
#include "core/transfer/digest.h"
#include "core/transfer/import_journal.h"

namespace restante::transfer {
namespace {

// A key is STEM/PLACE.MAILBOX.
std::string folders_stem() { return fmt::format("{}folders", bookmark_sign); }
std::string prefix_for(const std::string& place) { return folders_stem() + '/' + key_of(place).hex() + '.'; }
std::string record_key(const ImportedFolder& it) { return prefix_for(it.place) + it.mailbox.hex(); }

// 0.1.0 knew no other.
std::uint32_t usual_origin(const Folder& folder) { return codec::crc32c(folder.place); }

mail::BlobId own_key(const ImportedFolder& record, const mail::BlobId& key) {
  return key_of(key, std::string("of"), record.origin);
}

Result<void> change_keys(FolderListing& listing, const std::function<mail::BlobId(const Listed&)>& key_for) {
  Spool<Listed> changed(listing.messages.scratch());
  TRY(listing.messages.for_each([&](Listed& it) {
    it.key = key_for(it);
    return changed.push(std::move(it));
  }));
  listing.messages = std::move(changed);
  return {};
}

}  // namespace

Result<mail::BlobId> arrivals_in(const FolderListing& listing) {
  Digest digest;
  digest.feed(fmt::format("{} {} ", listing.uid_validity, listing.uid_next));
  TRY(listing.messages.for_each([&](const Listed& it) -> Result<void> {
    if (it.uid == 0) digest.feed(rank_of(it.key));
    return {};
  }));
  return digest.finish();
}

mail::BlobId known_key(const Source& source, const ImportedFolder& record, const FolderListing& listing,
                       const Listed& message) {
  const mail::BlobId key = source.key_under(record.first_name, listing, message);
  return record.has_own_keys ? own_key(record, key) : key;
}

Result<void> take_known_keys(const Source& source, const Folder& folder, const ImportedFolder& record,
                             FolderListing& listing) {
  if (record.first_name == folder.name_there && !record.has_own_keys) return {};
  return change_keys(listing, [&](const Listed& it) { return known_key(source, record, listing, it); });
}

Result<void> take_own_keys(const ImportedFolder& record, FolderListing& listing) {
  return change_keys(listing, [&](const Listed& it) { return own_key(record, it.key); });
}

Result<ImportedFolders> ImportedFolders::read(mail::Account& account) {
  ImportedFolders folders(account);
  const auto take_page = [&](const KeyValues& page) -> Result<void> {
    for (const auto& [key, bytes] : page) {
      const Result<ImportedFolder> record = codec::decode<ImportedFolder>(bytes);
      TRY(tolerate(Errc::corrupt, record));
      if (record) folders.records_.emplace(key, *record);
    }
    return {};
  };
  TRY(mail::FrontEndIndex(account, transfer_index).for_each_page(folders_stem(), take_page));
  folders.drop_outdated();
  return folders;
}

// A stalled write can bring back a record from before a rename, and a new folder in that place would take it.
void ImportedFolders::drop_outdated() {
  std::map<std::pair<mail::MailboxId, std::uint32_t>, std::uint32_t> most_renames;
  for (const auto& [key, record] : records_) {
    std::uint32_t& most = most_renames[{record.mailbox, record.origin}];
    most = std::max(most, record.renames);
  }
  for (const auto& [key, record] : records_) {
    if (record.renames < most_renames.at({record.mailbox, record.origin})) outdated_[key] = std::nullopt;
  }
  for (const auto& [key, erasure] : outdated_) records_.erase(key);
}

bool ImportedFolders::has_origin(const mail::MailboxId& mailbox, std::uint32_t origin,
                                 const Folder& other_than) const {
  return std::ranges::any_of(records_, [&](const auto& it) {
    const ImportedFolder& record = it.second;
    return record.origin == origin && record.mailbox == mailbox && record.place != other_than.place;
  });
}

// A folder that has been renamed keeps the origin of its first place. With the same, the next folder in that
// place would take the other's messages for its own, and expunge them.
ImportedFolder ImportedFolders::first_record(const std::string& source, const Folder& folder,
                                             const mail::MailboxId& mailbox) const {
  std::uint32_t origin = usual_origin(folder);
  while (has_origin(mailbox, origin, folder)) ++origin;
  return {source, folder.place, folder.name, mailbox, origin, folder.name_there};
}

std::vector<ImportedFolder> ImportedFolders::all() const {
  std::vector<ImportedFolder> records;
  records.reserve(records_.size());
  for (const auto& [key, record] : records_) records.push_back(record);
  return records;
}

// As part of another tree, where it has another name, it is another folder.
std::vector<ImportedFolder> ImportedFolders::of(const std::string& source, const Folder& folder) const {
  std::vector<ImportedFolder> records;
  const std::string prefix = prefix_for(folder.place);
  for (auto it = records_.lower_bound(prefix); it != records_.end() && it->first.starts_with(prefix); ++it) {
    if (it->second.source == source || it->second.name == folder.name) records.push_back(it->second);
  }
  return records;
}

Result<std::optional<ImportedFolders::Destination>> ImportedFolders::find(const std::string& source,
                                                                          const Folder& folder) const {
  std::optional<Destination> found;
  for (const ImportedFolder& record : of(source, folder)) {
    const Result<mail::MailboxEntry> entry = account_->read_entry(record.mailbox);
    TRY(tolerate(Errc::not_found, entry));
    if (entry && (!found || entry->name == folder.name)) found = Destination{record, entry->name, true};
  }
  if (found) return found;
  const Result<NamedMailbox> named = find_unrecorded(*account_, folder, [&](const mail::MailboxId& id) {
    return has_origin(id, usual_origin(folder), folder);
  });
  TRY(tolerate(Errc::not_found, named));
  if (named) found = Destination{first_record(source, folder, named->ref.id), named->name};
  return found;
}

Result<ImportedFolders::Destination> ImportedFolders::create(const std::string& source,
                                                             const Folder& folder) {
  const mail::MailboxRef ref = TRY(create_mailbox(*account_, folder.name, {.uses = folder.uses}));
  for (const ImportedFolder& spent : of(source, folder)) TRY(replace(spent, std::nullopt));
  return Destination{first_record(source, folder, ref.id), folder.name};
}

Result<void> ImportedFolders::replace(const std::optional<ImportedFolder>& old,
                                      const std::optional<ImportedFolder>& now) {
  Kv::Changes changes = std::exchange(outdated_, {});
  if (old && records_.erase(record_key(*old)) > 0) {
    changes[record_key(*old)] = std::nullopt;
    changes[bookmark_key({old->name, old->place}, old->mailbox)] = std::nullopt;
  }
  if (now) {
    const auto [known, is_new] = records_.try_emplace(record_key(*now), *now);
    if (is_new || std::exchange(known->second, *now) != *now) changes[known->first] = codec::encode(*now);
  }
  return changes.empty() ? Result<void>() : mail::FrontEndIndex(*account_, transfer_index).write(changes);
}

}  // namespace restante::transfer
