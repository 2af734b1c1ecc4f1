#pragma once

#include <set>

#include "core/mail/account/account.h"

namespace restante::repair {

// Steps 2 and 3 of check_mailbox(). `registered` is a MODSEQ that the head has had. Returns whether it had to
// be rebuilt. Deferred.
Result<bool> salvage_head(mail::Account& account, const mail::MailboxRef& ref, mail::ModSeq registered,
                          const std::set<std::uint32_t>& damaged_shards);

}  // namespace restante::repair
