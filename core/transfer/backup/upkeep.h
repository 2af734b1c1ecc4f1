#pragma once

#include "core/transfer/backup/losses.h"
#include "core/transfer/backup/repository.h"
#include "core/transfer/report.h"

// What is done to a repository without a store.
namespace restante::transfer {

// Reads every chunk of these snapshots once, and reports each message or record that is not whole.
Result<void> verify_snapshots(Repository& repository, std::span<const std::uint64_t> numbers, Report& report);

// Errc::not_found if there is none. A damaged snapshot may be the one, so that is an error too.
Result<std::uint64_t> newest_of_whole_store(Repository& repository);

struct PruneOptions {
  // The newest so many, of each selection of accounts. One with failures never pushes out one without.
  std::optional<std::uint64_t> keep;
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

// Runs a backup that must leave `bytes` of the disk free, unless that is 0. If it fails for lack of room, the
// chunks of no snapshot are removed, so that a store on the same disk has the space again.
Result<std::uint64_t> write_leaving_free(RepositoryWriter& writer, std::uint64_t bytes,
                                         const std::function<Result<std::uint64_t>()>& back_up);

}  // namespace restante::transfer
