#pragma once

#include "core/mail/account/account.h"
#include "core/mail/account/directory.h"
#include "core/repair/report.h"

// The share of a scrub that is about renames and the table of domains and aliases.
namespace restante::repair {

// Both return whether the account is to be scrubbed under this name. The first is for an active entry, and
// the second for an account that calls itself otherwise.
Result<bool> check_rename(mail::Context& context, const std::string& name, const mail::NameRecord& entry,
                          Duration grace, Report& report);
Result<bool> check_second_name(mail::Account& account, const std::string& name,
                               const mail::AccountHeader& header, Report& report);

Result<void> mend_address_table(mail::Context& context, Report& report);
// What a repair could not bring back. With `gives_up`, the table is taken as it is.
Result<void> check_lost_addresses(mail::Context& context, bool gives_up, Report& report);

}  // namespace restante::repair
