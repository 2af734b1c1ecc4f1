#pragma once

#include <set>

#include "core/mail/context.h"
#include "core/mail/object_owner.h"
#include "core/transfer/report.h"

namespace restante::transfer {

struct BackupOptions {
  std::set<std::string> accounts;  // None stands for all, with the public folders.
  bool is_full = false;  // Reads all mail again, and so mends the damaged chunks of earlier snapshots.
  mail::ObjectOwners object_owners;
  std::uint64_t keep_free = 0;  // See write_leaving_free().
};

// Adds a snapshot to the repository, which it creates if need be, and returns its number. Durable on success.
// What cannot be read is in the report, and is no failure of the call.
Result<std::uint64_t> back_up(mail::Context& context, const std::string& repository,
                              const BackupOptions& options, Report& report);

// As a snapshot spells it.
Result<std::string> name_in_snapshot(std::string_view account);

}  // namespace restante::transfer
