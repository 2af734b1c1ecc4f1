#pragma once

#include "core/delivery/service.h"

// What an MTA wants to know before it takes a mail. Only Errc::not_found and an empty answer mean "no".
namespace restante::delivery {

// All who get the mail for an address. An alias that also leads elsewhere is Errc::unavailable, since only
// the MTA can send mail on.
Result<std::vector<mail::User>> find_recipients(const Service& service, std::string_view address);

Result<mail::User> find_owner(const Service& service, std::string_view address);  // Not through an alias.
Result<std::vector<std::string>> find_alias(const Service& service, std::string_view address);
Result<bool> has_domain(const Service& service, std::string_view domain);
// The accounts that may send as the address: its owner's, or those that get its mail through an alias or
// an alias domain. A catch-all entitles nobody.
Result<std::vector<std::string>> find_senders(const Service& service, std::string_view address);

// Errc::over_quota if none of the recipients has room for the message, and Errc::too_large past the limit.
// `bytes` is 0 if that is not known.
Result<void> check_room(const Service& service, std::string_view address, std::uint64_t bytes);

}  // namespace restante::delivery
