#pragma once

#include "core/mail/account/directory.h"
#include "core/mail/object_owner.h"

namespace restante::repair {

// Removes an account with all its mail, without listing a pool, and frees its name. Durable on success. After
// a failure the user may be gone already: purge again, or scrub. Errc::not_found if there is no such user,
// and Errc::denied under a legal hold.
Result<void> purge_user(mail::Context& context, mail::ObjectOwners object_owners, std::string_view name);

// The same for an entry in any state but purged. Errc::busy if it has changed.
Result<void> purge_entry(mail::Context& context, mail::ObjectOwners object_owners, const std::string& name,
                         mail::NameRecord entry);

// Replaces the account's object, sound or not, with all that a purge leaves. Returns its last UIDVALIDITY.
Result<std::uint32_t> leave_tombstone(mail::Account& account);

// The objects that belong to no mailbox, except for the account's own.
Result<std::vector<ObjectId>> loose_objects_of(mail::Account& account, mail::ObjectOwners object_owners);

}  // namespace restante::repair
