#pragma once

#include "core/mail/account/account.h"

// A client remembers UIDs by mailbox name and UIDVALIDITY. So a mailbox may take over a UIDVALIDITY from
// elsewhere only if no earlier one of its name here can have had it.
namespace restante::mail {

// For the write in which a mailbox gives up its name.
void retire_name(AccountEdit& edit, std::string_view name);

// Whether the mailbox of that name may take it. If so, those that the account gives out later are higher.
Result<bool> claim_uid_validity(Account& account, std::string_view name, std::uint32_t uid_validity);

}  // namespace restante::mail
