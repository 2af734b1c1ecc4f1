#pragma once

#include "core/mail/account/account.h"
#include "core/transfer/source.h"

// What a transfer notes in an account for later runs. All writes are deferred.
namespace restante::transfer {

struct NamedMailbox {
  mail::MailboxRef ref;
  std::string name;
};

// For a folder that ImportedFolders does not know: the mailbox that an import of 0.1.0 has brought it to,
// whatever its name is now, unless that mailbox `is_anothers` by now; else the one of the folder's name.
// Errc::not_found.
Result<NamedMailbox> find_unrecorded(mail::Account& account, const Folder& folder,
                                     const std::function<bool(const mail::MailboxId&)>& is_anothers);
// In the index `transfer_index`, the key by which 0.1.0 has noted that.
std::string bookmark_key(const Folder& folder, const mail::MailboxId& mailbox);

// Of the restore that fills an account for the first time. Each step is a key that stays, so no late write
// can undo the next.
enum class Rebuild : std::uint8_t { none, begun, finished };

Result<Rebuild> read_rebuild(mail::Account& account);
Result<void> note_rebuild(mail::Account& account, Rebuild step);

}  // namespace restante::transfer
