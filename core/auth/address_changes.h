#pragma once

#include "core/auth/users.h"

// What an operator changes of the store's domains and aliases, by names as they were typed. See
// mail::AddressTable. Errc::invalid has the reason.
namespace restante::auth {

Result<mail::Addresses> list_addresses(Users& users);

Result<void> enter_domain(Users& users, std::string_view domain,
                          const mail::AddressTable::DomainChange& change);
Result<void> remove_domain(Users& users, std::string_view domain);  // Only one without accounts and aliases.

// A target in one of the site's domains must be a user or an alias, so that a typing error drops no mail.
Result<void> add_alias(Users& users, const mail::Alias& alias);
Result<void> remove_alias(Users& users, const mail::Alias& alias);  // The given targets, or else all.

}  // namespace restante::auth
