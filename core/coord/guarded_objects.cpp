#include "core/coord/guarded_objects.h"

namespace restante::coord {

std::shared_ptr<GuardedObject> GuardedObjects::open(const ObjectId& id, std::vector<std::string> usual_keys) {
  const std::shared_ptr<GuardedObject>* cached = objects_.use(id);
  std::shared_ptr<GuardedObject> object =
      cached != nullptr
          ? *cached
          : objects_.add(id, std::make_shared<GuardedObject>(store_, random_, id, std::move(usual_keys)));

  // Two looks for each call that can add one, so the excess shrinks once objects fall idle.
  for (int look = 0; look < 2 && objects_.size() > capacity_; ++look) {
    if (objects_.oldest().second.use_count() > 1) {
      objects_.use(objects_.oldest().first);
    } else {
      objects_.evict_oldest();
    }
  }
  return object;
}

}  // namespace restante::coord
