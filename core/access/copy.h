#pragma once

#include "core/access/open_mailbox.h"
#include "core/access/service.h"
#include "core/mail/write/copy.h"

namespace restante::access {

// As mail::copy_messages() and mail::move_messages(). A copy gets those of the principal's flags that they
// may set in the target, and mail that enters or leaves Junk is queued for the spam filter. The answer is
// empty unless the principal may read the target, since UIDs tell how much mail is there.
Result<mail::Copies> copy_messages(const Service& service, OpenMailbox& source, const mail::UidSet& uids,
                                   const Mailbox& target);
Result<mail::Copies> move_messages(const Service& service, OpenMailbox& source, const mail::UidSet& uids,
                                   const Mailbox& target);

}  // namespace restante::access
