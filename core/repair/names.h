#pragma once

#include "core/mail/account/directory.h"
#include "core/repair/report.h"

// The share of a scrub that is about renames and the table of domains and aliases.
namespace restante::repair {

// For an active entry. Returns whether the account is to be scrubbed under this name.
Result<bool> check_rename(mail::Context& context, const std::string& name, const mail::NameRecord& entry,
                          Duration grace, Report& report);

Result<void> mend_address_table(mail::Context& context, Report& report);
// What a repair could not bring back. With `gives_up`, the table is taken as it is.
Result<void> check_lost_addresses(mail::Context& context, bool gives_up, Report& report);

}  // namespace restante::repair
