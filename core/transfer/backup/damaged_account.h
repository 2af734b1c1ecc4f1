#pragma once

#include "core/mail/object_owner.h"
#include "core/transfer/backup/repository.h"
#include "core/transfer/report.h"

// What a restore does for a store that has been damaged. Each step is safe to repeat.
namespace restante::transfer {

// These two come first, and repair as a scrub would. They say in `report` what they have done.
Result<void> mend_directory(mail::Context& context, Report& report);
Result<void> mend_account(mail::Account& account, const std::string& name, mail::ObjectOwners object_owners,
                          Report& report);

// For a mailbox of the snapshot that the account still has. Returns whether a repair has had to remake its
// entry. Then it gets its name back, if that was lost and is free.
Result<bool> rename_if_remade(mail::Account& account, const MailboxImage& image);

// These two come last, once all of the snapshot is back.
Result<void> note_settings_restored(mail::Account& account);
// Removes from "Recovered" what a repair has filed there and the snapshot has put back in its place.
Result<void> clear_recovered(mail::Account& account, const std::string& name, Repository& repository,
                             const AccountImage& image, Report& report);

}  // namespace restante::transfer
