#pragma once

#include <functional>

#include "io/object_store.h"

namespace restante::coord {

// Follows a listing to its end, and heeds cancellation. On Ceph that walks the whole pool, even for one
// namespace.
Result<void> for_each_object(ObjectStore& store, ListOp op,
                             const std::function<Result<void>(const ObjectId&)>& visit);

Result<std::vector<ObjectId>> list_objects(ObjectStore& store, ListOp op);  // The same, in memory.

}  // namespace restante::coord
