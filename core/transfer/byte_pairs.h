#pragma once

#include "core/transfer/import_journal.h"
#include "core/transfer/intake.h"

// A key says which message it is only within one folder of one source. So where the journal has not seen this
// folder give a key, the bytes decide. After that it has, and no later run reads them again.
namespace restante::transfer {

// For Intake::is_known. It borrows all, and reads the journal only once it is asked.
IsKnownPair known_from(ImportJournal& journal, const FolderListing& listing, std::uint32_t origin);

// The messages whose keys the journal does not have from this folder.
struct Unvouched {
  static Result<Unvouched> find(const Match& match, ImportJournal& journal, std::uint32_t origin);

  Spool<Matched> noted;    // Here, with a key that it has from another.
  Spool<Matched> unnoted;  // Here, with a key that it lacks.
  Spool<Listed> unknown;   // Not here, with such a key.
};

// Whether one of them has been paired by its key with a message that has other bytes.
Result<bool> has_false_pair(mail::Context& context, const Intake& intake, const Unvouched& unvouched);

// An unknown message may have been imported under another key: by IMAP and not as a file, or before its
// folder got a new UIDVALIDITY. If one of Match::others has its bytes and its date, this gives that one the
// second key. Returns whether there was any.
Result<bool> learn_second_keys(mail::Context& context, const Intake& intake, const Match& match,
                               const Spool<Listed>& unknown, ImportJournal& journal);

}  // namespace restante::transfer
