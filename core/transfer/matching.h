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
};

Result<Match> match_folder(mail::Context& context, const mail::MailboxRef& mailbox,
                           const FolderListing& listing);

std::optional<std::size_t> index_of(const FolderListing& listing, mail::Uid uid);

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
