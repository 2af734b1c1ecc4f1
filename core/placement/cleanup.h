#pragma once

#include "core/placement/tool_lease.h"

namespace restante::placement {

// Removes the quarantine, unfinished copies, and whatever has landed late in either. Returns how many objects
// that were. Errc::busy during a move, and while the quarantine is younger than `grace`.
Result<std::uint64_t> clean_up(const Tool& tool, Duration grace);

}  // namespace restante::placement
