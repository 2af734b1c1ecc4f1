#pragma once

#include <map>

#include "core/mail/account/account.h"
#include "core/transfer/backup/snapshot_source.h"

namespace restante::transfer {

// The messages of a snapshot that have only moved: their mailbox lacks them, but another of the account has a
// copy with the same bytes that the snapshot does not account for. By the snapshot's mailbox, and its UIDs
// there.
using MovedMail = std::map<mail::MailboxId, mail::UidSet>;
Result<MovedMail> find_moved_mail(mail::Account& account, const AccountImage& image, SnapshotSource& source);

}  // namespace restante::transfer
