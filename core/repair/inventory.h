#pragma once

#include <set>

#include "core/mail/account/account.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/pack/packed_page.h"

namespace restante::repair {

using HoldingKey = std::pair<mail::BlobId, mail::Holder>;

// All that an account names, read without listing a pool and while others write.
//
// A holding is in an intent before it is anywhere else, then in one mailbox, and last in the recovery area.
// They are read in that order. So one that was in use before the inventory began is in `claimed`, or will
// never be used again.
struct Inventory {
  // Fails unless it could read everything.
  static Result<Inventory> take(mail::Account& account);
  bool claims(const mail::BlobId& blob) const;

  mail::Account::State state;
  std::map<mail::MailboxId, mail::MailboxView> mailboxes;  // Those that have a head, retired or not.
  std::map<HoldingKey, mail::Holding> claimed;  // By intents, messages, removals and the recovery area.
  std::map<HoldingKey, mail::Holding> live;     // By mailboxes that are not retired, and by the area.
  std::set<mail::BlobId> in_mailboxes;
  bool may_have_orphans = false;  // Then what is not claimed can still be somebody's mail.
};

mail::UidSet holder_pages_of(const mail::AccountHeader& header);  // All that may exist.

// Errc::corrupt if any may be lost.
Result<std::map<mail::BlobId, mail::HolderRecord>> read_holder_records(mail::Account& account);

// Of a holder page; 0 if there is none. Errc::corrupt if one of those places may be lost.
Result<Version> version_if_sound(mail::Account& account, std::uint32_t page, std::vector<std::string> keys);

// By page, and with the same error.
using PackedPages = std::map<std::uint32_t, mail::PackedPage>;
Result<PackedPages> read_packed_pages(mail::Account& account);
std::vector<ObjectId> packs_in(const mail::AccountId& account,
                               const PackedPages& pages);  // All that may exist.

}  // namespace restante::repair
