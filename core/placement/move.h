#pragma once

#include "core/placement/tool_lease.h"

// The commands that change the placement. Each is safe beside running servers
// and other tools, and can be cut anywhere and run again. One that finds its work done succeeds.
namespace restante::placement {

enum class Extent : std::uint8_t {
  whole,
  copy_only,  // Stop with the copy checked and no place live, for a second run or an abort.
};

// To the system pool. The first refuses a store that holds anything.
Result<void> init(const Tool& tool);
Result<void> migrate(const Tool& tool, Extent extent);
// Back to the index pool, with all that has been written since.
Result<void> revert(const Tool& tool, Extent extent);
// Gives up an unfinished move in either direction. Errc::invalid if it comes too late for a migration.
Result<void> abort_move(const Tool& tool);

}  // namespace restante::placement
