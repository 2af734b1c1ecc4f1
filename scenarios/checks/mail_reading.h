#pragma once

#include "core/mail/mailbox/mailbox_records.h"
#include "scenarios/harness/letters.h"

namespace restante::scenarios {

struct HeldLetters {
  struct Held {
    std::uint64_t letter = 0;
    mail::Flags flags;
    wire::DateTime received;
  };

  mail::MailboxHeader header;
  std::map<mail::Uid, Held> messages;  // Without those that were expunged during the reading.
};

// Reads every byte of a mailbox. A violation for anything but whole letters, unless `is_letter` says that it
// is none.
Result<HeldLetters> read_letters(mail::Context& context, const mail::MailboxRef& mailbox,
                                 const Letters& letters,
                                 const std::function<bool(mail::Uid)>& is_letter = nullptr);

}  // namespace restante::scenarios
