#pragma once

#include "core/transfer/backup/renamed_accounts.h"
#include "core/transfer/report.h"

// The store's domains and aliases, which only a snapshot of the whole store has.
namespace restante::transfer {

// While the store has lost some, the new snapshot keeps those of the last one.
Result<Stored> save_addresses(mail::Context& context, RepositoryWriter& repository, Report& report);

// From that snapshot, or else the newest. See mail::AddressTable::restore().
Result<void> restore_addresses(mail::Context& context, Repository& repository,
                               std::optional<std::uint64_t> snapshot, const Renames& renames, Report& report);

}  // namespace restante::transfer
