#pragma once

#include "core/transfer/backup/repository.h"
#include "core/transfer/report.h"

namespace restante::transfer {

struct RestoreOptions {
  std::optional<std::uint64_t> snapshot;  // Else see choose_snapshot().
  std::set<std::string> accounts;         // None stands for all.
  std::optional<std::string> mailbox;     // Only this one,
  std::optional<mail::UidSet> uids;       // and only these of its messages.
  bool renews_uid_validity = false;       // For a lost store that had gone on after the snapshot.
};

// The newest that has all these accounts or, with none, the newest of a whole store, or else the newest.
Result<std::uint64_t> choose_snapshot(Repository& repository, const std::set<std::string>& accounts);

// Adds what the store lacks, and removes and overwrites no mail. Safe to repeat, however it has ended.
// Returns the snapshot's number. What cannot be read is in the report, and is no failure of the call.
Result<std::uint64_t> restore(mail::Context& context, const std::string& repository,
                              const RestoreOptions& options, Report& report);

}  // namespace restante::transfer
