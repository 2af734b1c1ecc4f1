// A registry that has fewer entries than its count has lost some. Until that is settled, nothing is
// collected.

#pragma once

#include "core/mail/account/account.h"
#include "core/mail/object_owner.h"
#include "core/repair/report.h"

namespace restante::repair {

// For a scrub: enters the mailboxes again whose names are left.
Result<void> enter_named_mailboxes(mail::Account& account, const std::string& name, Report& report);

// For a sweep, with the account's objects: enters those again of which only the head is left. Once the
// account has no mail that its mailboxes do not name, the entries that it still lacks held none, and are
// forgotten.
Result<void> settle_lost_entries(mail::Account& account, const std::string& name,
                                 const std::vector<ObjectId>& listed, mail::ObjectOwners object_owners,
                                 Report& report);

}  // namespace restante::repair
