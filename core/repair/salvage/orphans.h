#pragma once

#include <string>

#include "core/mail/object_owner.h"
#include "core/repair/report.h"
#include "core/repair/salvage/blob_listing.h"

namespace restante::repair {

inline constexpr const char* recovered_name = "Recovered";
inline constexpr const char* recovered_keyword = "$Recovered";  // On what a repair has filed there.

// "Recovered" or, if that is shared with someone, the first of "Recovered 2" and so on that is not.
Result<std::string> private_recovered_name(mail::Account& account);

// In an account that has lost records, gives the mail that nothing names any more a message in "Recovered".
// Until that is done, nothing of the account is collected.
//
//   After       Durable                               Who cleans up
//   1 fence     writers that have lost their intents  nobody
//   2 copy      a new holder and a message for each   the next filing, which skips those
//   3 release   the orphans' own holders are gone     the same
//   4 done      the account, as having no orphans     nobody
Result<void> file_orphans(mail::Account& account, const std::string& name, const BlobListing& listing,
                          mail::ObjectOwners object_owners, Report& report);

}  // namespace restante::repair
