#pragma once

#include <string>

#include "core/mail/object_owner.h"
#include "core/repair/report.h"

namespace restante::repair {

// Checks every record that leads to an account's mail, and makes the damaged objects sound again: the
// account's own, the recovery area, each mailbox, then the holders, and the rest. That removes no mail, but
// can leave orphans to be filed. Returns whether all is sound by its end. Deferred, and safe beside any other
// work.
//   Errc::no_account  The account is being purged, or is that of the public folders and has not been made.
Result<bool> check_structure(mail::Account& account, const std::string& name,
                             mail::ObjectOwners object_owners, Report& report);

// Apart from the structure, since no mail depends on it.
Result<void> check_history(mail::Account& account, const std::string& name, Report& report);

}  // namespace restante::repair
