#pragma once

#include "core/transfer/backup/repository.h"
#include "core/transfer/report.h"

namespace restante::transfer {

// Brings an image of the account, which may be empty, up to the present. Each of its mailboxes is then a
// state that the mailbox has had, and a message that moves between them is in exactly one. What has been lost
// is in the report. With `rereads`, the image counts only for that.
//   Errc::no_account  The account is being purged.
//   Errc::busy    It never held still.
Result<void> copy_account(mail::Account& account, const std::string& name, RepositoryWriter& repository,
                          AccountImage& image, bool rereads, Report& report);

}  // namespace restante::transfer
