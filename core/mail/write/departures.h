#pragma once

#include <map>

#include "core/mail/account/account.h"

// An account notes each MOVE into another one before it expunges the originals. That tells a backup, which
// saves one account after the other, where else to look again.
namespace restante::mail {

using Departures = std::map<AccountId, std::uint64_t>;  // A token for the latest MOVE into each.

Result<void> note_departure(Account& source, const AccountId& target);  // Deferred.
Result<Departures> read_departures(Account& source);

}  // namespace restante::mail
