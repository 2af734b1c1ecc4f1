#pragma once

#include "core/mail/context.h"
#include "core/mail/uid_set.h"
#include "core/mail/write/permit.h"

namespace restante::mail {

enum class Expunge : std::uint8_t { all, if_deleted };

// Removes those of `uids` that exist, and returns them. Each batch is one commit; after a failure any of the
// batches may be done. Their blobs are released in the background. Durable on success.
Result<UidSet> expunge(Context& context, const MailboxRef& mailbox, const UidSet& uids, Expunge which,
                       const Permit& permit = nullptr);

}  // namespace restante::mail
