#pragma once

#include <string>

#include "core/mail/account/account.h"
#include "core/repair/report.h"

namespace restante::repair {

// Checks the head and the shards of an active mailbox, whose `entry` was read before. Its repair keeps every
// message whose entry is sound. The blobs of the others become orphans.
//
// While the header can be trusted, the mailbox stays the same to its clients, and the lost messages look
// expunged. Otherwise the head is rebuilt from the shards, with a new UIDVALIDITY. Either way, a message
// whose flags may be out of date loses \Deleted, so that no EXPUNGE obeys an old one.
Result<void> check_mailbox(mail::Account& account, const std::string& name, const mail::MailboxEntry& entry,
                           Report& report);

}  // namespace restante::repair
