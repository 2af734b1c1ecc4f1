#pragma once

#include <span>

#include "core/mail/account/account.h"

// A client remembers UIDs by mailbox name and UIDVALIDITY. So a mailbox may take over a UIDVALIDITY from
// elsewhere only if no earlier one of its name here can have had it. Two mailboxes can still come to share
// one in that way, so a mailbox that takes a name under which another has had its UIDVALIDITY needs a new
// one.
namespace restante::mail {

// For the calls below, from before their write. It lacks the mailboxes whose heads are gone or damaged.
using UidValidities = std::map<MailboxId, std::uint32_t>;
Result<UidValidities> read_uid_validities(Account& account, std::span<const MailboxId> mailboxes);

std::string retired_name_key(std::string_view name);  // What the next two read, for a prefetch.
// For the write in which a mailbox gives up its name.
Result<void> retire_name(AccountEdit& edit, const MailboxEntry& entry, const UidValidities& known);
// Whether another mailbox has had this name with the same UIDVALIDITY.
Result<bool> needs_new_uid_validity(AccountEdit& edit, const MailboxEntry& renamed,
                                    const UidValidities& known);
// Its UIDs stay, and the sessions that have it open end. Durable on success.
Result<void> renew_uid_validity(Account& account, const MailboxId& mailbox);

// Whether the mailbox of that name may take it. If so, those that the account gives out later are higher.
Result<bool> claim_uid_validity(Account& account, std::string_view name, std::uint32_t uid_validity);

}  // namespace restante::mail
