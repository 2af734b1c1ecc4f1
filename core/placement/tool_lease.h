#pragma once

#include <functional>

#include "core/coord/guarded_object.h"
#include "core/placement/fence.h"

namespace restante::placement {

// One run of a `system` command.
struct Tool {
  const Pools& pools;
  Random& random;
  Clock& clock;
  std::string name;    // For whoever finds the lease taken.
  bool waits = false;  // For a lease that is held, until it is free or has not been renewed for
  Duration stale_after = 3min;
  std::function<void(const std::string&)> on_progress = [](const std::string&) {};
};

// The right to change the fence. It lies in the fence, so that a tool which was overtaken, however wrongly,
// can change nothing there.
class ToolLease : Pinned {
 public:
  using Body = std::function<Result<void>(ToolLease&)>;

  // Takes the lease, renews it while `body` runs, and gives it up. Cancels `body` once it is known to be
  // lost.
  //   Errc::busy  Another tool holds it, or has taken it over.
  static Result<void> with(const Tool& tool, const Body& body);

  const Fence& fence() const { return fence_; }  // As of the last change.
  // `edit` may run more than once. After an error the tool must stop, since the change may yet land.
  Result<void> change(const std::function<void(Fence&)>& edit);

 private:
  explicit ToolLease(const Tool& tool);
  Result<void> take();
  Result<void> update(const std::function<Result<void>(Fence&)>& edit);
  Result<void> update_as_holder(const std::function<void(Fence&)>& edit);
  bool renew_until_lost();

  const Tool& tool_;
  coord::CheckedStore store_;
  coord::GuardedObject object_;
  std::uint64_t token_;
  Fence fence_;
};

}  // namespace restante::placement
