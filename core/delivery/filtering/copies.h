#pragma once

#include "core/delivery/filtering/script_host.h"
#include "core/mail/write/upload.h"

namespace restante::delivery {

struct Copy {
  mail::MailboxRef mailbox;
  mail::Flags flags;
  sieve::HeaderBytes header;
  std::string rule;  // The place in a script that has asked for it.
};

mail::Flags flags_named(std::span<const std::string> names);

// Those that can share their bytes, and so one intent: of one account, with one header. A mailbox gets one
// copy, with the last flags that it is given. The user's own come first.
std::vector<std::vector<Copy>> in_groups(std::span<const Copy> copies, const mail::AccountId& own);

// All of a group or none, as mail::Upload has it. `fields` go before the header.
Result<mail::Upload::Receipt> store_group(const Service& service, std::span<const Copy> group,
                                          std::string_view fields, sieve::Message& message,
                                          mail::HistoryEvent event, const mail::Premise& premise = nullptr,
                                          bool waives_quota = false);

// Keeps a message that a script has discarded, so that an undo can bring it back.
Result<void> store_discarded(const Service& service, const mail::AccountId& account, sieve::Message& message,
                             const sieve::HeaderBytes& header, mail::HistoryEvent event);

}  // namespace restante::delivery
