#pragma once

#include "core/mail/account/account.h"

// In a public folder each reader has \Seen marks of their own, in the object "seen/ID" of their own account.
namespace restante::mail {

struct MarkedFolder {
  static constexpr codec::Format format{"marked folder", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.id), codec::since<2>(self.is_written));
  }
  static std::string key_of(const MailboxId& folder) { return account_key::marked_folders + folder.hex(); }

  MailboxId id;
  bool is_written = false;  // So if the object is missing, it is lost.
};

Result<UidSet> read_seen_marks(Account& reader, const MailboxId& folder);
// Durable on success. `uids` must have been given out in the folder.
Result<void> set_seen_marks(Account& reader, const MailboxId& folder, const UidSet& uids, bool seen);
// For messages that the reader has just added. Other sessions may have seen them without marks, so they also
// get a new MODSEQ.
Result<void> mark_arrivals_seen(Account& reader, const MailboxRef& folder, const UidSet& uids);

Result<std::vector<MailboxId>> list_marked_folders(Account& reader);
// Only for a folder that has been deleted. Deferred.
Result<void> drop_seen_marks(Account& reader, const MailboxId& folder);
ObjectId seen_marks_object(const AccountId& reader, const MailboxId& folder);

}  // namespace restante::mail
