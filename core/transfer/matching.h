#pragma once

#include "core/mail/mailbox_records.h"
#include "core/transfer/source.h"

namespace restante::transfer {

// Which messages of a source's folder a mailbox has. A message carries its key into the commit that adds it,
// so this is exact after any crash.
struct Match {
  std::vector<std::size_t> missing() const;

  mail::MailboxHeader header;
  std::vector<mail::Uid> uids;  // Here, for each listed message; else 0.
  mail::UidSet others;          // Here, and not listed.
  // Here under a UID that the source, with the same UIDVALIDITY, has given to another message.
  mail::UidSet usurpers;
  std::map<mail::Uid, mail::Uid> renumbered;  // Those, once take_in() has given them new UIDs.
  // Listed under a UID that another key has here, and the source cannot give their bytes to tell.
  std::vector<std::pair<std::size_t, Error>> unreadable;
};

// `listing` is that of the source's open folder.
Result<Match> match_folder(mail::Context& context, const mail::MailboxRef& mailbox, Source& source,
                           const FolderListing& listing);

// The indexes of a listing's messages, for looking them up by key.
class KeyIndex {
 public:
  explicit KeyIndex(const FolderListing& listing);
  std::span<const std::uint32_t> find(const mail::BlobId& key) const;  // In the order of the listing.

 private:
  const FolderListing& listing_;
  std::vector<std::uint32_t> sorted_;
};

}  // namespace restante::transfer
