#pragma once

#include <span>

#include "io/object_store.h"

namespace restante::coord {

// For objects whose names are never used again, as the removal has no guard. Deferred; fine if they are gone.
Result<void> remove_objects(ObjectStore& store, std::span<const ObjectId> objects);

}  // namespace restante::coord
