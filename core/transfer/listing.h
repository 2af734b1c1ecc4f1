#pragma once

#include <set>

#include "core/mail/ids.h"
#include "core/mail/mailbox/flags.h"
#include "core/mail/uid_set.h"
#include "core/transfer/spool.h"
#include "core/wire/dates.h"

namespace restante::transfer {

// What its source needs to find a message again. Each kind of source fills in its own part.
struct Location {
  static auto fields(auto& self) {
    return std::tie(self.file, self.file_bytes, self.offset, self.digest, self.remote_uid);
  }

  std::string file;
  std::uint64_t file_bytes = 0;
  std::uint64_t offset = 0;
  std::optional<mail::BlobId> digest;
  mail::Uid remote_uid = 0;
};

// A message without its bytes.
struct Listed {
  static auto fields(auto& self) {
    return std::tie(self.key, self.uid, self.size, self.received, self.flags, self.location, self.uidl);
  }

  // The same in every run, and never that of other bytes. It becomes the message's lasting id.
  mail::BlobId key;
  mail::Uid uid = 0;       // 0 if the source has given it none.
  std::uint64_t size = 0;  // As IMAP would serve it, or else a guess.
  wire::DateTime received;
  mail::Flags flags;
  Location location;
  std::string uidl;  // If POP3 clients know it by one that does not follow from its UID.
};

// An entry of a folder's ACL.
struct Grant {
  static auto fields(auto& self) { return std::tie(self.grantee, self.rights); }

  std::string grantee;  // As IMAP spells it: a user, "anyone", "$group", or any of those behind "-".
  std::string rights;
};

struct FolderListing {
  Result<bool> has_uid(mail::Uid uid) const {
    if (unlisted_uids.contains(uid)) return true;
    const auto found = TRY(messages.first_not([&](const Listed& it) { return it.uid != 0 && it.uid < uid; }));
    return found && found->uid == uid;
  }

  Spool<Listed> messages;             // By rising UID, and then those without one.
  std::uint32_t uid_validity = 0;     // 0 if the source has no UIDs.
  mail::Uid uid_next = 1;             // Above all in `messages`.
  mail::ModSeq modseq = 0;            // The highest, if the source tells.
  bool is_complete = true;            // Else a message that is not listed may still exist.
  std::optional<mail::MailboxId> id;  // That clients know it by, if it has been a mailbox of ours.
  mail::UidSet unlisted_uids;         // That it may have given to messages which it cannot list.
  std::vector<Grant> grants;          // But for the owner's.
  std::set<std::string> annotations;  // Their names, in lower case.
};

// Keys in the order of their hex digits, which is that of an ImportJournal. An id's own order is that of
// `char`.
inline std::string_view rank_of(const mail::BlobId& key) { return codec::view_of(key.bytes); }

}  // namespace restante::transfer
