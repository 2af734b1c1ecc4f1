#pragma once

#include "core/mail/account/account_records.h"
#include "core/migrate/old_site.h"
#include "core/transfer/listing.h"

namespace restante::migrate {

// An ACL as the store has them: a user's rights add to those of anyone.
struct FlatAcl {
  mail::Rights anyone;
  std::map<std::string, mail::Rights> users;
  std::vector<std::string> restricted;  // The users for whose sake `anyone` has lost some.
};

using MembersOf = std::function<Result<std::set<std::string>>(const std::string& group)>;

// Dovecot shows an ACL file that it may not read as one that takes all rights from anyone and the owner.
bool is_unreadable(std::span<const transfer::Grant> grants);

// Gives nobody a right that Dovecot would not. `grants` are as its GETACL lists them.
Result<FlatAcl> flatten(std::span<const transfer::Grant> grants, const std::string& owner,
                        const MembersOf& members_of);

}  // namespace restante::migrate
