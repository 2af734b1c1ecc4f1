#pragma once

#include "core/mail/object_owner.h"
#include "core/repair/report.h"

namespace restante::repair {

// Judges objects of one account that a listing has shown *before* this call. It removes only what the
// account, read in full, does not name and never will. So age plays no part.
Result<void> check_remnants(mail::Account& account, mail::ObjectOwners object_owners,
                            const std::vector<ObjectId>& listed, Report& report);

}  // namespace restante::repair
