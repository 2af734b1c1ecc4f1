#pragma once

#include "io/object_store.h"

namespace restante::coord {

// Like read_one(), but follows every scan to its end, and all of it is of one version of the object.
// Errc::busy if the object keeps changing between the pages.
Result<ObjectView> read_whole(ObjectStore& store, const ReadOp& op);

}  // namespace restante::coord
