#pragma once

#include "core/mail/account/directory.h"

// An account keeps its id for life, and all that refers to it goes by that. So a rename moves no mail. But
// its two names are in different shards, and the account knows its own:
//
//   After      Durable                          A reader sees  Who cleans up
//   1 mark     the old entry names a successor  the old name   finish_renames(), from step 2
//   2 enter    and the new entry, a copy        both names     the same
//   3 adopt    and the account's own name       both names     the same
//   4 free     the old entry, "purged"          the new name   nobody
//
// So at every moment a name leads to the account. Step 2 needs the new name's entry to be as it was before
// step 1, so it happens once at most. If someone else has got in first, the mark is taken back.
//
// Whoever changes either entry finishes the rename first. So does a scrub.
namespace restante::mail {

// By canonical names. Durable on success, and it ends the account's sessions. After a failure, repeat it.
//   Errc::not_found, exists  Of the old name, and of the new one.
Result<void> rename_account(Context& context, const std::string& from, const std::string& to);

// Those from and to that name. Returns its entry as it is afterwards.
Result<NameRecord> finish_renames(Context& context, const std::string& name, NameRecord entry);

}  // namespace restante::mail
