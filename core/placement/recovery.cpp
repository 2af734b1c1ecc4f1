#include "core/placement/recovery.h"

#include <algorithm>
#include <set>

#include "core/coord/salvage.h"
#include "core/placement/check.h"
#include "core/placement/contents.h"
#include "core/placement/mark.h"
#include "core/placement/trace.h"

namespace restante::placement {
namespace {

Result<std::set<std::uint64_t>> generations_in(ObjectStore& pool) {
  std::set<std::uint64_t> found;
  TRY(list_generations(pool, [&](std::uint64_t generation) {
    found.insert(generation);
    return false;
  }));
  return found;
}

// Also one that names an index pool which is gone. None if it is damaged.
Result<std::optional<Mark>> read_any_mark(const Pools& pools) {
  if (!pools.system) return std::nullopt;
  const Result<std::optional<Mark>> mark = read_record<Mark>(*pools.system);
  if (failed_with(mark, Errc::corrupt)) return std::nullopt;
  if (TRY(mark) && (*mark)->index_pool != pools.index_pool && pools.exists((*mark)->index_pool))
    return read_mark(pools);
  return mark;
}

Result<Place> read_traced_place(const Pools& pools) {
  const Result<std::optional<Trace>> trace = read_record<Trace>(*pools.main);
  TRY(tolerate(Errc::corrupt, trace));
  return trace && *trace ? (*trace)->place : Place();
}

// `fence` is the stored one, if that is sound.
Result<Place> find_place(const Pools& pools, const std::optional<Fence>& fence,
                         std::uint64_t& last_generation) {
  const Place last = fence ? fence->live : TRY(read_traced_place(pools));
  if (last.system_pool && last.system_pool != pools.system_pool && pools.exists(*last.system_pool))
    TRY(pools.store_of(last));
  last_generation = std::max(last_generation, last.generation);
  const std::optional<Mark> mark = TRY(read_any_mark(pools));
  const std::set<std::uint64_t> in_index = TRY(generations_in(*pools.main));
  const std::set<std::uint64_t> in_system =
      pools.system ? TRY(generations_in(*pools.system)) : std::set<std::uint64_t>();
  for (const std::set<std::uint64_t>& found : {in_index, in_system}) {
    if (!found.empty()) last_generation = std::max(last_generation, *found.rbegin());
  }

  if (fence && (!fence->live.system_pool ||
                (fence->live.system_pool == pools.system_pool && in_system.contains(fence->live.generation))))
    return fence->live;
  if (!fence && mark && mark->generation && in_system.contains(*mark->generation))
    return Place{pools.system_pool, *mark->generation};
  if (!fence && in_index.size() == 1 && *in_index.begin() == last_generation)
    return Place{std::nullopt, last_generation};
  return Place{std::nullopt, ++last_generation};
}

}  // namespace

Result<void> recover(const Tool& tool) {
  const Pools& pools = tool.pools;
  const Result<std::optional<Fence>> stored = read_record<Fence>(*pools.main);
  TRY(tolerate(Errc::corrupt, stored));
  const std::optional<Fence> before = stored.value_or(std::nullopt);
  if (before && TRY(Fence::of(pools, before)).move)
    return fail(Errc::busy, "a move is unfinished: finish or abort it");

  Fence fence = before.value_or(Fence{.index_pool = pools.index_pool});
  fence.live = TRY(find_place(pools, before, fence.last_generation));
  if (fence.live.system_pool && !check_mark(pools, fence.live))
    TRY(replace_mark(pools, fence.live.generation));
  if (before && fence.live != before->live) fence.arrived.reset();
  if (fence.live != Place()) TRY(leave_trace(pools, fence.live));

  coord::CheckedStore store = checked(*pools.main);
  return coord::salvage(store, tool.random, Fence::object(), [&](coord::Remains& remains) -> Result<bool> {
    const std::optional<Fence> now = remains.find<Fence>(Fence::key);
    if (now.transform(codec::encode<Fence>) != before.transform(codec::encode<Fence>))
      return fail(Errc::busy, "another tool is at work");
    remains.put(Fence::key, fence);
    return !remains.is_whole() || !before || fence.live != before->live;
  });
}

}  // namespace restante::placement
