#pragma once

#include "core/mail/account/account.h"
#include "core/repair/report.h"

namespace restante::repair {

// Makes a damaged shard anew from its sound entries and from the accounts themselves, which takes a listing
// of the index pool. An account that is entered again has no password. With `from_nothing`, the data pool is
// listed too.
Result<void> check_directory(mail::Context& context, bool from_nothing, Report& report);

// An entry is never removed, so an account without one has lost it.
Result<void> check_name(mail::Account& account, const mail::AccountHeader& header, Report& report);

}  // namespace restante::repair
