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

}  // namespace restante::coord
