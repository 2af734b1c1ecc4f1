#pragma once

#include "core/mail/mailbox_view.h"
#include "core/transfer/source.h"

namespace restante::transfer {

struct Matched {
  static auto fields(auto& self) { return std::tie(self.listed, self.uid); }

  Listed listed;
  mail::Uid uid = 0;  // Here; else 0.
};

// Which messages of a source's folder a mailbox has. A message carries its key into the commit that adds it,
// so this is exact after any crash.
struct Match {
  struct Key {
    static auto fields(auto& self) { return std::tie(self.key, self.position, self.shares_uid); }

    mail::BlobId key;
    std::uint64_t position = 0;  // In the listing.
    bool shares_uid = false;
  };

  Result<bool> is_listed(const mail::BlobId& key) const;

  Spool<Matched> messages;  // In the order of the listing.
  Spool<Key> keys;          // Theirs, by rank_of().
  mail::MailboxHeader header;
  mail::UidSet shared;  // Here and there, for the same message and under the same UIDVALIDITY.
  mail::UidSet others;  // Here, and not listed.
  // Here under a UID that the source, with the same UIDVALIDITY, has given to another message.
  mail::UidSet usurpers;
  std::map<mail::Uid, mail::Uid> renumbered;  // Those, once take_in() has given them new UIDs.
};

// Listed under a UID that another key has here, and the source cannot give its bytes to tell.
using OnUnreadable = std::function<void(const Listed&, const Error&)>;

// `listing` is that of the source's open folder.
Result<Match> match_folder(mail::Context& context, const mail::MailboxRef& mailbox, Source& source,
                           const FolderListing& listing, const OnUnreadable& on_unreadable = {});

// For those of `window` that are here and whose entries can be read, by rising UID: each entry, with the
// index of its message in the window.
struct Counterparts {
  std::vector<mail::Message> entries;
  std::vector<std::size_t> indexes;
};
Result<Counterparts> read_counterparts(mail::MailboxView& view, std::span<const Matched> window);

}  // namespace restante::transfer
