#pragma once

#include "core/mail/mailbox/mailbox_view.h"
#include "core/transfer/report.h"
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
    static constexpr std::uint64_t left_out = UINT64_MAX;
    bool may_pair() const { return !shares_uid && position != left_out; }

    mail::BlobId key;
    std::uint64_t position = 0;  // In `messages`, or `left_out`.
    bool shares_uid = false;
  };

  Result<bool> is_listed(const mail::BlobId& key) const;

  Spool<Matched> messages;  // In the order of the listing.
  Spool<Key> keys;          // Of all that are listed, by rank_of().
  mail::MailboxHeader header;
  mail::UidSet here;    // All but those under the UID of a message that is left out.
  mail::UidSet shared;  // Here and there, for the same message and under the same UIDVALIDITY.
  mail::UidSet others;  // Here, and not listed.
  // Here under a UID that the source, with the same UIDVALIDITY, has given to another message.
  mail::UidSet usurpers;
  std::map<mail::Uid, mail::Uid> renumbered;  // Those, once take_in() has given them new UIDs.
};

// Of two messages with one UID and different keys: whether they count as the same without being read.
using IsKnownPair = std::function<Result<bool>(const Listed& there, const mail::Message& here)>;

// `listing` is that of the source's open folder. Where both sides have a UID and only the bytes can tell
// whether it is for the same message, the source may fail to give them. Nothing may rest on a guess, so that
// message is left out of the Match. It is a failure in `report`, unless it has left the source.
Result<Match> match_folder(mail::Context& context, const mail::MailboxRef& mailbox, Source& source,
                           const FolderListing& listing, Report& report, const IsKnownPair& is_known = {});

// For those of `window` that are here and whose entries can be read, by rising UID: each entry, with the
// index of its message in the window.
struct Counterparts {
  std::vector<mail::Message> entries;
  std::vector<std::size_t> indexes;
};
Result<Counterparts> read_counterparts(mail::MailboxView& view, std::span<const Matched> window);

}  // namespace restante::transfer
