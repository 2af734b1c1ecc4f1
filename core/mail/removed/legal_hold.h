#pragma once

#include "core/mail/account/account.h"

// While an account is on legal hold, whatever its user removes is kept, nothing expires, and no erase or
// purge goes through. Each of these is decided by a guarded write to another object, so the hold writes to
// all three:
//
//   After        Durable                         From here on                 Who cleans up
//   1 account    the hold, in its header         every removal is kept        the operator, who sets it again
//   2 area       and in the recovery area        nothing leaves that          the same
//   3 directory  and a new revision of the name  no purge that has looked     nobody
//                                                earlier can begin
namespace restante::mail {

Result<void> set_legal_hold(Account& account, bool is_held);  // Durable on success.

Result<void> check_not_held(Account& account);  // Errc::denied. Either object's word is enough.
std::unexpected<Error> under_legal_hold();

}  // namespace restante::mail
