#pragma once

#include "core/transfer/import.h"
#include "core/transfer/imported_folders.h"

namespace restante::transfer {

// Of each mailbox, before anything of the source was read. From there on, another import may have brought
// messages that the source got after our listing.
using NextUids = std::map<mail::MailboxId, mail::Uid>;

// For the folders that an earlier import has brought and the source no longer has. With `expunges`, their
// messages go, and then their mailboxes if nothing else is in them. But the mail of one may now be in a part
// of the source that could not be read, so all stay if there is such a part.
struct DepartedFolders {
  Result<void> run();

  mail::Account& account;
  Source& source;
  const Contents& contents;
  ImportedFolders& records;
  const NextUids& next_uids;
  bool expunges = false;
  Result<void> whole;  // An error if the source may have more than has been listed, saying why.
  Report& report;
  std::string expunge_flag;
};

}  // namespace restante::transfer
