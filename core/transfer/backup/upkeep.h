#pragma once

#include "core/transfer/backup/losses.h"
#include "core/transfer/backup/repository.h"
#include "core/transfer/report.h"

// What is done to a repository without a store.
namespace restante::transfer {

// Reads every chunk of these snapshots once, and reports each message or record that is not whole.
Result<void> verify_snapshots(Repository& repository, std::span<const std::uint64_t> numbers, Report& report);

struct PruneOptions {
  std::optional<std::uint64_t> keep;  // The newest so many, of each selection of accounts.
  std::set<std::uint64_t> forget;
};

struct Pruned {
  std::vector<std::uint64_t> snapshots;
  std::uint64_t chunks = 0;
  SparedSnapshots spared;  // Those that `keep` alone would have removed.
};

// Removes snapshots, and then the chunks that no other needs. If it cannot read all records of those that
// stay, it removes nothing.
Result<Pruned> prune(Disk& disk, const std::string& repository, const PruneOptions& options);

}  // namespace restante::transfer
