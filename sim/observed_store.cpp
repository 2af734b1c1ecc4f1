#include "sim/observed_store.h"

#include <algorithm>

namespace restante::sim {

std::vector<Result<Version>> ObservedStore::write(std::span<const WriteOp> ops) {
  const auto is_ignored = [this](const Guard& guard) { return !world_.sites().honour_guard(guard.site); };
  std::vector<WriteOp> weakened;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    if (std::ranges::count_if(ops[i].guards, is_ignored) == 0) continue;
    if (weakened.empty()) weakened.assign(ops.begin(), ops.end());
    std::erase_if(weakened[i].guards, is_ignored);
  }
  std::vector<Result<Version>> results = counted(ops.size()).write(weakened.empty() ? ops : weakened);
  // A RadosClient does that itself, as the writes land.
  for (std::size_t i = 0; i < ops.size() && is_exclusive() && world_.trace().has_reader(); ++i) {
    if (results[i]) world_.narrate(world_.actor(), ops[i]);
  }
  return results;
}

std::vector<Result<ObjectView>> ObservedStore::read(std::span<const ReadOp> ops) {
  return counted(ops.size()).read(ops);
}

Result<void> ObservedStore::sync(Site site) {
  return world_.sites().honour_sync(site) ? store_.sync(site) : Result<void>();
}

ObjectStore& ObservedStore::counted(std::size_t count) {
  world_.tally().object_operations += count;
  return store_;
}

}  // namespace restante::sim
