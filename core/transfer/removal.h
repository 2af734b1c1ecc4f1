#pragma once

#include "core/mail/context.h"
#include "core/mail/uid_set.h"

namespace restante::transfer {

// Expunges those of `uids` that exist, unless one of `kept` has gone or the head is no longer of that
// `generation`. Returns how many; or else nothing, and then some batches may be done. Durable on success.
//
// Two messages can be copies of each other, as in the middle of a MOVE. If one is spare only because the
// other is there, then that has to hold inside the commit that removes it.
Result<std::optional<std::uint64_t>> expunge_beside(mail::Context& context, const mail::MailboxRef& mailbox,
                                                    std::uint64_t generation, const mail::UidSet& uids,
                                                    const mail::UidSet& kept);

}  // namespace restante::transfer
