#include "core/placement/cleanup.h"

#include <fmt/core.h>

#include "core/coord/removal.h"
#include "core/placement/check.h"
#include "core/placement/contents.h"
#include "core/placement/mark.h"
#include "io/counted.h"

namespace restante::placement {
namespace {

Result<void> check_ripe(const Tool& tool, const Fence& fence, Duration grace) {
  if (fence.move) return fail(Errc::busy, "a move is unfinished: finish or abort it");
  // If the live pool has lost its contents, the quarantine is all that is left.
  TRY(check_mark(tool.pools, fence.live));
  if (!fence.quarantine) return {};
  TRY(tool.pools.store_of(fence.quarantine->place));
  const Duration left = fence.quarantine->since + grace - tool.clock.wall();
  if (grace == 0s || left <= 0s) return {};
  return fail(Errc::busy, fmt::format("the quarantine is kept for {}; --grace shortens that",
                                      counted(static_cast<std::uint64_t>(left / 1s), "more second")));
}

}  // namespace

//   After       Durable                      A reader sees                       Who cleans up
//   1 release   the fence: no quarantine     `verify` no longer looks there      the next cleanup
//   2 remove    fewer objects                nothing                             the same
//
// The removals have no guard: a generation that the fence has once given up is never live again.
Result<std::uint64_t> clean_up(const Tool& tool, Duration grace) {
  std::uint64_t removed = 0;
  TRY(ToolLease::with(tool, [&](ToolLease& lease) -> Result<void> {
    const Fence fence = lease.fence();
    TRY(check_ripe(tool, fence, grace));
    std::vector pools{tool.pools.main.get()};
    if (tool.pools.system && TRY(read_mark(tool.pools))) pools.push_back(tool.pools.system.get());
    TRY(lease.change([](Fence& it) { it.quarantine.reset(); }));
    for (ObjectStore* pool : pools) {
      tool.on_progress("listing");
      // Generation 0 in the system pool could only be another store's.
      const auto is_spent = [&](std::uint64_t generation) {
        return fence.has_given_up(generation) && (generation > 0 || pool == tool.pools.main.get());
      };
      const std::vector<ObjectId> spent = TRY(list_generations(*pool, is_spent));
      tool.on_progress("removing " + counted(spent.size(), "object"));
      TRY(coord::remove_objects(*pool, spent));
      removed += spent.size();
    }
    return {};
  }));
  return removed;
}

}  // namespace restante::placement
