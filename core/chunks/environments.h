#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/disk.h"

// The directories of LMDB environments, and their way out. No name says that one may be deleted: only the
// mark inside it does, which is there, or is known not to be, or cannot be told.
//
//   After                   Durable                       The next open
//   1 rename aside          chunks.mdb.retired.N          renames it back, and all checks are asked again
//   2 mark, in one rename   ... with the file RETIRED     never opens it, and goes on
//   3 delete LMDB's files   ... with only the mark        goes on
//   4 delete the mark       an empty directory, or none   removes it
//
// Each step is durable before the next begins. Errc::outcome_unknown says that a sync failed.
namespace restante::chunks {

inline constexpr const char* live_environment = "chunks.mdb";

struct Environments {
  bool has_live = false;
  bool is_linked = false;            // It, or its data, is behind a symbolic link, and so not ours to delete.
  std::vector<std::string> retired;  // Names, to be reaped.
  std::vector<std::string> strays;   // Why each is neither used nor deleted.
};

// Finishes or undoes what a crash has left. Fails if it cannot tell which chunks are in an environment.
Result<Environments> sort_out_environments(Disk& disk, const std::string& root);

// Steps 1 and 2, for the live one, which must be closed. `draft` is a free path on the same file system.
// However it ends, sort_out_environments() comes next, and makes the mark durable.
Result<void> retire_environment(Disk& disk, const std::string& root, const std::string& draft);

// Steps 3 and 4. Adds to `space` what its files took. Files that are not LMDB's stay, and so then does the
// mark.
Result<void> reap_environment(Disk& disk, const std::string& root, std::string name, std::uint64_t& space);

}  // namespace restante::chunks
