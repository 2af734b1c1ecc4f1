#pragma once

#include "core/mail/account/account.h"
#include "core/transfer/listing.h"
#include "core/transfer/report.h"

namespace restante::transfer {

// Reports each grant that the mailbox lacks. An import gives no rights, since a name can be another person's
// here.
Result<void> check_grants(mail::Account& account, const mail::MailboxId& mailbox,
                          std::span<const Grant> grants, Report& report);

}  // namespace restante::transfer
