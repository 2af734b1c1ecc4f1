#include "core/placement/check.h"

#include <fmt/core.h>

#include "core/placement/mark.h"

namespace restante::placement {
namespace {

Result<Place> usable_place(const Pools& pools, const Fence& fence) {
  TRY(check_fence(pools, fence));
  TRY(check_mark(pools, fence.live));
  return fence.live;
}

}  // namespace

Result<Place> check_placement(const Pools& pools) { return usable_place(pools, TRY(Fence::read(pools))); }

Result<Place> recheck_placement(const Pools& pools) {
  return usable_place(pools, TRY(Fence::of(pools, TRY(read_record<Fence>(*pools.main)))));
}

Result<void> check_fence(const Pools& pools, const Fence& fence) {
  if (fence.move) {
    return fail(
        Errc::busy,
        fmt::format("the store-wide state is moving to {}: wait for `system {}`, run it again, "
                    "or run `system abort`",
                    fence.move->target.text(), fence.move->target.system_pool ? "migrate" : "revert"));
  }
  TRY(pools.store_of(fence.live));
  if (fence.live.system_pool || !pools.system_pool) return {};
  return fail(Errc::invalid,
              fmt::format("this store does not use the system pool '{}': leave it out, or run "
                          "`system init` or `system migrate`, or `system recover` if the index pool was lost",
                          pools.system_pool->name));
}

Result<void> check_mark(const Pools& pools, const Place& place) {
  if (!place.system_pool) return {};
  TRY(pools.store_of(place));
  const std::optional<Mark> mark = TRY(read_mark(pools));
  if (mark && mark->generation == place.generation) return {};
  return fail(Errc::invalid, fmt::format("the fence names {}, which has no mark for it; if that pool has "
                                         "lost its contents, run `system recover`",
                                         place.text()));
}

bool is_contradiction(const Error& error) {
  return error.code == Errc::busy || error.code == Errc::invalid || error.code == Errc::corrupt ||
         error.code == Errc::unsupported;
}

}  // namespace restante::placement
