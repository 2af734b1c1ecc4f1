#pragma once

#include <cstddef>
#include <memory>

#include "core/coord/guarded_object.h"
#include "core/coord/lru.h"

namespace restante::coord {

// Gives all fibers of a loop the same GuardedObject, and keeps the last `capacity` for their caches.
class GuardedObjects : Pinned {
 public:
  GuardedObjects(ObjectStore& store, Random& random, std::size_t capacity)
      : store_(store), random_(random), capacity_(capacity) {}

  std::shared_ptr<GuardedObject> open(const ObjectId& id, std::vector<std::string> usual_keys);

 private:
  ObjectStore& store_;
  Random& random_;
  std::size_t capacity_;
  Lru<ObjectId, std::shared_ptr<GuardedObject>> objects_;
};

}  // namespace restante::coord
