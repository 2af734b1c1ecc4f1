#include "core/placement/tool_lease.h"

#include "faults/faults.h"
#include "io/task_group.h"

namespace restante::placement {
namespace {

constexpr Duration renewal_interval = 30s;
constexpr Duration look_interval = 1s;

}  // namespace

ToolLease::ToolLease(const Tool& tool)
    : tool_(tool),
      store_(checked(*tool.pools.main)),
      object_(store_, tool.random, Fence::object(), {Fence::key}),
      token_(tool.random.next()) {}

Result<void> ToolLease::with(const Tool& tool, const Body& body) {
  TRY(Fence::read(tool.pools));  // Taking the lease would replace a lost fence with that of a new store.
  ToolLease lease(tool);
  TRY(lease.take());
  Result<void> result;
  bool is_lost = false;
  TaskGroup working;
  TaskGroup renewing;
  working.spawn([&] { result = body(lease); });
  renewing.spawn([&] {
    is_lost = lease.renew_until_lost();
    if (is_lost) working.cancel();
  });
  working.join();
  renewing.cancel_and_join();

  // If this fails, the next tool has to wait.
  (void)lease.update_as_holder([](Fence& fence) { fence.lease.reset(); });
  if (failed_with(result, Errc::conflict) || (is_lost && failed_with(result, Errc::cancelled))) {
    faults::probe<"placement.tool_overtaken">();
    return fail(Errc::busy, "another tool has taken over");
  }
  return result;
}

// Staleness is measured on this tool's monotonic clock alone, so the holder's clock does not matter.
Result<void> ToolLease::take() {
  std::optional<Lease> watched;
  for (Instant stale_at = never;; TRY(sleep_for(std::min(look_interval, tool_.stale_after)))) {
    std::optional<Lease> held;
    const Result<void> taken = update([&](Fence& fence) -> Result<void> {
      held = fence.lease;
      if (held && (held != watched || tool_.clock.now() < stale_at)) return fail(Errc::conflict);
      fence.lease = Lease{tool_.name, token_};
      ++fence.term;
      return {};
    });
    if (taken && held) faults::probe<"placement.lease_taken_over">();
    if (!failed_with(taken, Errc::conflict) || !held) return taken;
    if (!tool_.waits)
      return fail(Errc::busy, "the tool lease is held by " + held->holder + "; if that has died, use --wait");
    tool_.on_progress("waiting for " + held->holder);
    if (std::exchange(watched, held) != held) stale_at = deadline_in(tool_.stale_after);
  }
}

Result<void> ToolLease::change(const std::function<void(Fence&)>& edit) {
  if (is_cancelled()) return fail(Errc::cancelled);
  return update_as_holder(edit);
}

Result<void> ToolLease::update(const std::function<Result<void>(Fence&)>& edit) {
  Fence edited;
  TRY(object_.update([&](coord::Draft& draft) -> Result<void> {
    edited = TRY(Fence::of(tool_.pools, TRY(draft.find<Fence>(Fence::key))));
    TRY(edit(edited));
    draft.put(Fence::key, edited);
    return {};
  }));
  // A renewal that shared its write with a change can return after it, and has seen less.
  if (!fence_.lease || !edited.lease || edited.lease->renewals > fence_.lease->renewals) fence_ = edited;
  return {};
}

Result<void> ToolLease::update_as_holder(const std::function<void(Fence&)>& edit) {
  return update([&](Fence& fence) -> Result<void> {
    if (!fence.lease || fence.lease->token != token_) return fail(Errc::conflict);
    ++fence.lease->renewals;
    edit(fence);
    return {};
  });
}

bool ToolLease::renew_until_lost() {
  while (sleep_for(renewal_interval)) {
    if (failed_with(update_as_holder([](Fence&) {}), Errc::conflict)) return true;
  }
  return false;
}

}  // namespace restante::placement
