#pragma once

#include "core/transfer/import_journal.h"
#include "core/transfer/matching.h"

namespace restante::transfer {

// A message carries only the key under which it came. Once it has been paired by its UID, the journal may
// know it by another as well. This pairs those that have only such a key left, as after the loss of a UID
// list.
Result<void> pair_by_second_keys(Match& match, ImportJournal& journal);

}  // namespace restante::transfer
