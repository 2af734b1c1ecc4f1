#pragma once

#include <string>
#include <string_view>

#include "core/mail/account/account_name.h"
#include "core/mail/context.h"

// Which domains have accounts. The directory is sharded by local part, so only a walk of all of it can tell.
// Its key "@DOMAIN" keeps the answer: the name of one account, or none. Without that key, or once that
// account is purged, the next reader walks again. So nothing needs to convert, repair or back up these keys.
//
// An add writes the key after it has claimed its name, unless the key names an active account. A reader
// stores what its walk has found only if the key has not changed since before the walk. So "none" is never
// stored over an account.
//
// That add then changes the version of every shard. So "none" holds for as long as a shard keeps a version
// that was read before it, and a delivery, which reads a shard anyway, need not ask again.
namespace restante::mail {

Result<bool> has_accounts(Context& context, std::string_view domain);
Result<void> enter_domain_of(Context& context, const std::string& name);  // Deferred.
Result<void> change_shard_versions(Context& context);                     // Deferred.

}  // namespace restante::mail
