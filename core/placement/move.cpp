// A move, in either direction.
//
//   After      Durable                             A server sees           Who cleans up
//   1 claim    a mark that names the store         the old place           nobody; the pool stays claimed
//   2 freeze   the fence: moving, new generation   a refusal               the next run, from 2; or abort
//   3 copy     objects in that generation          a refusal               the same, and then cleanup
//   4 check    the fence: with their digest        a refusal               the next run, from 5; or abort
//   5 commit   mark and trace: that generation     a refusal               the same
//   6 switch   the fence: live there               the new place           cleanup, for the quarantine
//   7 retire   the mark: no generation             the new place           the next run
//
// Step 1 and the mark of step 5 are for a move to the system pool, and 7 for one away from it. Nothing at the
// old place is changed, so an abort only has to take the move out of the fence. Switch and abort are writes
// of one object, so only one of them wins.
//
// A tool that was overtaken can change neither the fence (see ToolLease) nor its successor's mark. It copies
// into a generation that only it could have declared whole, since an unfinished copy is never continued.

#include "core/placement/move.h"

#include "core/placement/check.h"
#include "core/placement/contents.h"
#include "core/placement/mark.h"
#include "core/placement/trace.h"
#include "faults/faults.h"

namespace restante::placement {
namespace {

Result<void> require_system_pool(const Pools& pools) {
  if (pools.system_pool) return {};
  return fail(Errc::invalid, "name the system pool with --system-pool or ceph.system_pool");
}

Result<bool> is_copy_whole(const Tool& tool, const std::optional<Fence::Move>& move) {
  if (!move || !move->copied) return false;
  faults::probe<"placement.copy_resumed">();
  return digest_of(TRY(read_manifest(tool.pools, move->target, tool.on_progress))) == *move->copied;
}

Result<void> freeze_and_copy(const Tool& tool, ToolLease& lease, const std::optional<PoolIdentity>& pool) {
  const Place target{pool, lease.fence().last_generation + 1};
  TRY(lease.change([&](Fence& fence) {
    fence.last_generation = target.generation;
    fence.move = Fence::Move{target};
  }));
  const Place source = lease.fence().live;
  const Digest read = digest_of(TRY(copy_place(tool.pools, source, target, tool.on_progress)));
  const Digest written = digest_of(TRY(read_manifest(tool.pools, target, tool.on_progress)));
  // A source that has vanished meanwhile reads as a small one.
  const Result<void> marked = check_mark(tool.pools, source);
  // The lease comes first: a successor's work explains either fault.
  TRY(lease.change([&](Fence& fence) {
    if (marked && written == read) fence.move->copied = read;
  }));
  TRY(marked);
  if (written != read)
    return fail(Errc::corrupt, "the copy in " + target.text() + " does not match its digest");
  return {};
}

Result<void> move_to(const Tool& tool, ToolLease& lease, const std::optional<PoolIdentity>& pool,
                     Extent extent) {
  const Fence before = lease.fence();
  TRY(tool.pools.store_of(before.live));
  if (before.move) TRY(tool.pools.store_of(before.move->target));
  if (before.move && before.move->target.system_pool != pool)
    return fail(Errc::busy, "a move to " + before.move->target.text() + " is unfinished: finish or abort it");
  if (const Result<void> marked = check_mark(tool.pools, before.live); !marked) {
    TRY(lease.change([](Fence&) {}));  // A successor would explain that.
    return marked;
  }
  if (before.live.system_pool == pool) return {};

  if (pool) TRY(claim_system_pool(tool.pools));
  if (!TRY(is_copy_whole(tool, before.move))) TRY(freeze_and_copy(tool, lease, pool));
  if (extent == Extent::copy_only) return {};
  if (pool) TRY(commit_mark(tool.pools, before.term, lease.fence().move->target.generation));
  TRY(leave_trace(tool.pools, lease.fence().move->target));
  return lease.change([&](Fence& fence) {
    fence.quarantine = Fence::Quarantine{fence.live, tool.clock.wall()};
    fence.live = fence.move->target;
    fence.arrived = fence.move->copied;
    fence.move.reset();
  });
}

Result<void> retire_if_unused(const Tool& tool, const ToolLease& lease) {
  if (lease.fence().live.system_pool || lease.fence().move) return {};
  return TRY(read_mark(tool.pools)) ? retire_mark(tool.pools, lease.fence().term) : Result<void>();
}

}  // namespace

// Whatever a server writes after the look is simply moved along.
Result<void> init(const Tool& tool) {
  TRY(require_system_pool(tool.pools));
  const Fence fence = TRY(Fence::read(tool.pools));
  if (!fence.move && fence.live.system_pool) return check_mark(tool.pools, fence.live);
  if (!fence.move && !TRY(read_manifest(tool.pools, fence.live, tool.on_progress)).empty())
    return fail(Errc::exists, "this store is not new: use `system migrate`");
  return migrate(tool, Extent::whole);
}

Result<void> migrate(const Tool& tool, Extent extent) {
  TRY(require_system_pool(tool.pools));
  return ToolLease::with(
      tool, [&](ToolLease& lease) { return move_to(tool, lease, tool.pools.system_pool, extent); });
}

Result<void> revert(const Tool& tool, Extent extent) {
  TRY(require_system_pool(tool.pools));
  return ToolLease::with(tool, [&](ToolLease& lease) -> Result<void> {
    TRY(move_to(tool, lease, std::nullopt, extent));
    return retire_if_unused(tool, lease);
  });
}

// It works without the system pool too, which may be the very thing that has failed.
Result<void> abort_move(const Tool& tool) {
  return ToolLease::with(tool, [&](ToolLease& lease) -> Result<void> {
    const Fence before = lease.fence();
    if (!before.move && before.live.system_pool)
      return fail(Errc::invalid,
                  "no move is unfinished, and " + before.live.text() + " is live: use `system revert`");
    if (before.move) faults::probe<"placement.aborted">();
    TRY(lease.change([](Fence& fence) { fence.move.reset(); }));
    return tool.pools.system ? retire_if_unused(tool, lease) : Result<void>();
  });
}

}  // namespace restante::placement
