#pragma once

#include <string>

#include "core/mail/object_owner.h"
#include "core/repair/report.h"

namespace restante::repair {

// Errc::corrupt, with the reason, unless the account's own object is whole.
Result<void> inspect_account(mail::Account& account);

// Makes that object anew, in one write, from its sound keys and, if those are not enough, from a listing of
// its namespace. A mailbox whose name is lost becomes "Recovered/ID". With `is_outdated`, it does so for an
// object that is whole, but older than its mailboxes. Deferred.
Result<void> salvage_account(mail::Account& account, const std::string& name,
                             mail::ObjectOwners object_owners, bool is_outdated = false);

// No crash leaves a head with mail outside the registry. If one is among the `listed` objects, the account's
// object was put back to an older state, and this fails: nothing of the account may be collected then.
Result<void> check_registry(mail::Account& account, const std::string& name, mail::ObjectOwners object_owners,
                            const std::vector<ObjectId>& listed, Report& report);

std::string name_for_nameless(const mail::MailboxId& mailbox);

}  // namespace restante::repair
