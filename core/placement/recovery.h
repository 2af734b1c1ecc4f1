#pragma once

#include "core/placement/tool_lease.h"

namespace restante::placement {

// For a store whose fence, mark or system pool is lost or damaged. It makes that place live which still holds
// the store-wide state. If none does, it starts an empty one in the index pool, which a restore or a
// repairing sweep then fills. It removes nothing, and changes nothing in a store whose placement is sound.
//   Errc::invalid  The place may be sound, in a pool that is not configured.
Result<void> recover(const Tool& tool);

}  // namespace restante::placement
