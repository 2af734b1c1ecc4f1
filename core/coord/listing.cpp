#include "core/coord/listing.h"

#include "io/scheduler.h"

namespace restante::coord {

Result<void> for_each_object(ObjectStore& store, ListOp op,
                             const std::function<Result<void>(const ObjectId&)>& visit) {
  for (;;) {
    Listing listing = TRY(store.list(op));
    for (const ObjectId& object : listing.objects) TRY(visit(object));
    if (!listing.cursor) return {};
    op.cursor = *std::move(listing.cursor);
    TRY(sleep_for(0s));
  }
}

Result<std::vector<ObjectId>> list_objects(ObjectStore& store, ListOp op) {
  std::vector<ObjectId> objects;
  TRY(for_each_object(store, std::move(op), [&](const ObjectId& object) -> Result<void> {
    objects.push_back(object);
    return {};
  }));
  return objects;
}

}  // namespace restante::coord
