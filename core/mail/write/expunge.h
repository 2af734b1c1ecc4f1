#pragma once

#include <functional>

#include "core/mail/context.h"
#include "core/mail/mailbox/mailbox_edit.h"
#include "core/mail/uid_set.h"
#include "core/mail/write/permit.h"

namespace restante::mail {

enum class Expunge : std::uint8_t {
  all,
  if_deleted,
  for_good,  // All, and past the recovery area: for what is damaged, or a copy that the store itself has
             // made.
};

// Removes those of `uids` that exist, and returns them. Each batch is one commit; after a failure any of the
// batches may be done. They reach the recovery area in the background. Durable on success.
Result<UidSet> expunge(Context& context, const MailboxRef& mailbox, const UidSet& uids, Expunge which,
                       const Permit& permit = nullptr, const Actor& actor = {});

// One such commit. `choose` finds the messages inside it.
Result<Messages> expunge_chosen(Context& context, const MailboxRef& mailbox, Expunge which,
                                const Actor& actor,
                                const std::function<Result<Messages>(MailboxEdit&)>& choose);  // Deferred.

}  // namespace restante::mail
