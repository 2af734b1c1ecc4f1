#include "sim/observed_store.h"

namespace restante::sim {

std::vector<Result<Version>> ObservedStore::write(std::span<const WriteOp> ops) {
  std::vector<WriteOp> honoured(ops.begin(), ops.end());
  for (WriteOp& op : honoured) {
    std::erase_if(op.guards, [this](const Guard& guard) { return !world_.sites().honour_guard(guard.site); });
  }
  return counted(ops.size()).write(honoured);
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
