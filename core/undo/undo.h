#pragma once

#include "core/mail/account/account.h"
#include "core/undo/request.h"

namespace restante::undo {

// Brings removed mail and mailboxes back, under new UIDs. A message comes back once, to the first mailbox
// that it was removed from, and only if the account no longer has it. So an undo is safe to repeat, also
// after a failure and beside a rival. Durable on success.
//   Errc::over_quota  Nothing has been done.
Result<Outcome> undo(mail::Account& account, const Request& request);

}  // namespace restante::undo
