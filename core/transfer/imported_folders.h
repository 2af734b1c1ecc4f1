#pragma once

#include "core/mail/account/account.h"
#include "core/transfer/source.h"

namespace restante::transfer {

// What an account remembers of one folder of a source.
struct ImportedFolder {
  static constexpr codec::Format format{"imported folder", 1};
  static auto fields(auto& self) {
    return std::tie(self.source, self.place, self.name, self.mailbox, self.origin, self.first_name,
                    self.has_own_keys, self.uid_validity, self.arrivals, self.renames, self.has_new_uids);
  }
  bool operator==(const ImportedFolder&) const = default;

  std::string source;  // Contents::place.
  std::string place;
  std::string name;  // That the mailbox has, unless its user has renamed it.
  mail::MailboxId mailbox;
  // These two outlast a rename at the source, so that the journal and the keys still hold.
  std::uint32_t origin = 0;  // Unlike that of any other folder of its mailbox.
  std::string first_name;
  bool has_own_keys = false;  // Since another source had one of its keys for another message.
  std::uint32_t uid_validity = 0;
  std::optional<mail::BlobId> arrivals;  // arrivals_in() the last listing that was imported whole.
  std::uint32_t renames = 0;  // At the source. Of two records of one folder, the one with more is the later.
  bool has_new_uids = false;  // From a change of `uid_validity` until a run has got through the folder.
};

// Changes whenever the folder gets a message.
Result<mail::BlobId> arrivals_in(const FolderListing& listing);

// The key by which the record's mailbox knows a message of a listing as its source has made it.
mail::BlobId known_key(const Source& source, const ImportedFolder& record, const FolderListing& listing,
                       const Listed& message);
// Gives them all such keys.
Result<void> take_known_keys(const Source& source, const Folder& folder, const ImportedFolder& record,
                             FolderListing& listing);
// For a listing that had those when the record did not yet have keys of its own.
Result<void> take_own_keys(const ImportedFolder& record, FolderListing& listing);

// The records of all sources of an account. A stalled write can bring back an older one, so none is more than
// a hint about a mailbox, and losing one costs no mail. Writes are deferred.
class ImportedFolders {
 public:
  struct Destination {
    ImportedFolder record;  // A new one, if there is none.
    std::string name;       // Of the mailbox, now.
    bool is_recorded = false;
  };

  static Result<ImportedFolders> read(mail::Account& account);

  std::vector<ImportedFolder> all() const;
  // These take folders with usable names.
  std::vector<ImportedFolder> of(const std::string& source, const Folder& folder) const;
  // The mailbox that an earlier import has brought it to, whatever its name is now; else the one of its name.
  Result<std::optional<Destination>> find(const std::string& source, const Folder& folder) const;
  Result<Destination> create(const std::string& source, const Folder& folder);

  // Both in one step.
  Result<void> replace(const std::optional<ImportedFolder>& old, const std::optional<ImportedFolder>& now);
  Result<void> put(const ImportedFolder& record) { return replace(std::nullopt, record); }

 private:
  explicit ImportedFolders(mail::Account& account) : account_(&account) {}

  void drop_outdated();
  bool has_origin(const mail::MailboxId& mailbox, std::uint32_t origin, const Folder& other_than) const;
  ImportedFolder first_record(const std::string& source, const Folder& folder,
                              const mail::MailboxId& mailbox) const;

  mail::Account* account_;
  std::map<std::string, ImportedFolder> records_;  // By their keys.
  Kv::Changes outdated_;                           // Erasures that go with the next write.
};

}  // namespace restante::transfer
