#pragma once

#include "core/placement/fence.h"

// Whether a process that is configured with these pools may use the store. Nothing here lists or writes.
namespace restante::placement {

// The live place, from one read of the fence and at most one of the mark or the trace.
Result<Place> check_placement(const Pools& pools);
// For a process that has passed that check. It saves the read of the trace, so it takes a lost fence for
// Place{}.
Result<Place> recheck_placement(const Pools& pools);

// Its two halves. The first does not suspend.
Result<void> check_fence(const Pools& pools, const Fence& fence);
Result<void> check_mark(const Pools& pools, const Place& place);

// Whether an error of these was read positively. Any other says only that a read failed.
bool is_contradiction(const Error& error);

}  // namespace restante::placement
