#include "core/coord/guarded_objects.h"

namespace restante::coord {

std::shared_ptr<GuardedObject> GuardedObjects::open(const ObjectId& id, std::vector<std::string> usual_keys) {
  const auto [entry, is_new] = by_id_.try_emplace(id);
  if (is_new) {
    auto created = std::make_shared<GuardedObject>(store_, random_, id, std::move(usual_keys));
    entry->second = oldest_first_.insert(oldest_first_.end(), std::move(created));
  }
  oldest_first_.splice(oldest_first_.end(), oldest_first_, entry->second);
  std::shared_ptr<GuardedObject> object = oldest_first_.back();

  // Two looks for each call that can add one, so the excess shrinks once objects fall idle.
  for (int look = 0; look < 2 && by_id_.size() > capacity_; ++look) {
    if (oldest_first_.front().use_count() > 1) {
      oldest_first_.splice(oldest_first_.end(), oldest_first_, oldest_first_.begin());
    } else {
      by_id_.erase(oldest_first_.front()->id());
      oldest_first_.pop_front();
    }
  }
  return object;
}

}  // namespace restante::coord
