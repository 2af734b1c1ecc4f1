#pragma once

#include "core/mail/mailbox/mailbox_view.h"
#include "core/transfer/source.h"

namespace restante::transfer {

// Hands over the bytes of messages of one mailbox, in order. Each ends with success, with Errc::corrupt, or
// with Errc::not_found if it has been expunged. Any other error ends the call.
Result<void> read_stored(mail::Context& context, const mail::MailboxRef& mailbox,
                         std::span<const mail::Message> messages, Receiver& receiver);

struct Entries {
  std::vector<mail::Message> messages;  // By rising UID, without those expunged since the view.
  std::vector<std::pair<mail::Uid, Error>> damaged;
};

// Like MailboxView::read(), but a damaged entry spoils no other.
Result<Entries> read_entries(mail::MailboxView& view, const mail::UidSet& uids);

// For a Report.
std::string place_of_message(std::string_view mailbox, mail::Uid uid);

}  // namespace restante::transfer
