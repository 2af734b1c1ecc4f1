#pragma once

#include "core/mail/account/account.h"
#include "core/repair/report.h"

namespace restante::repair {

// Sets the sums of a header.
void sum_up(mail::AccountHeader& header, const std::vector<mail::MailboxEntry>& entries,
            const std::vector<mail::Intent>& intents);

// Checks each sum against what it sums: a head against its messages, the registry against the heads, and the
// quota against the registry and the intents. It locks nothing. A mailbox that changes during its count is
// left for another time.
Result<void> recount(mail::Account& account, const std::string& name, Report& report);

}  // namespace restante::repair
