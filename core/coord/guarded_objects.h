#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>

#include "core/coord/guarded_object.h"

namespace restante::coord {

// Gives all fibers of a loop the same GuardedObject, and keeps the last `capacity` for their caches.
class GuardedObjects : Pinned {
 public:
  GuardedObjects(ObjectStore& store, Random& random, std::size_t capacity)
      : store_(store), random_(random), capacity_(capacity) {}

  std::shared_ptr<GuardedObject> open(const ObjectId& id, std::vector<std::string> usual_keys);

 private:
  using Recency = std::list<std::shared_ptr<GuardedObject>>;

  ObjectStore& store_;
  Random& random_;
  std::size_t capacity_;
  Recency oldest_first_;
  std::map<ObjectId, Recency::iterator> by_id_;
};

}  // namespace restante::coord
