#include "core/coord/removal.h"

#include "io/scheduler.h"

namespace restante::coord {
namespace {
constexpr std::size_t max_in_flight = 128;
}

Result<void> remove_objects(ObjectStore& store, std::span<const ObjectId> objects) {
  std::vector<WriteOp> ops;
  for (const ObjectId& object : objects) {
    ops.push_back({.object = object, .remove = true, .durability = Durability::deferred});
    if (ops.size() < max_in_flight && &object != &objects.back()) continue;
    for (const Result<Version>& removed : store.write(ops)) TRY(tolerate(Errc::not_found, removed));
    ops.clear();
    yield();  // On the embedded store a deferred write does not.
  }
  return {};
}

}  // namespace restante::coord
