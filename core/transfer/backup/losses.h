#pragma once

#include "core/mail/account/account.h"
#include "core/transfer/backup/repository.h"

// Once an account has lost records, or the store has lost the account, new snapshots show the mail as it is
// after that. So their images name the last snapshot before each loss, and a prune spares it. That ends when
// the account has been restored from it.
namespace restante::transfer {

// Deferred. `losses` is the token of the account's header, from before the restore.
Result<void> note_restored(mail::Account& account, std::uint64_t losses, const Stored& image);

// Leaves out those that have been restored since the loss with that token.
Result<EarlierImages> without_restored(mail::Account& account, std::uint64_t losses, EarlierImages images);

// The snapshots to spare, each with the name of an account that needs it.
using SparedSnapshots = std::set<std::pair<std::uint64_t, std::string>>;
Result<SparedSnapshots> find_snapshots_before_losses(Repository& repository);

}  // namespace restante::transfer
