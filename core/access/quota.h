#pragma once

#include "core/access/mailbox.h"

// A principal sees only the quota of their own account: another's would tell of mail that is not shared.
namespace restante::access {

struct Quota {
  mail::Usage used;   // With what is reserved, as mail that has just been acknowledged still is.
  mail::Usage limit;  // 0 is none.
};
Result<Quota> read_quota(Principal& principal);
Result<void> set_quota(Principal& principal,
                       const mail::Usage& limit);  // For a master user. Durable on success.

Result<bool> counts_against_quota(Principal& principal, const Mailbox& mailbox);  // That of its owner.

}  // namespace restante::access
