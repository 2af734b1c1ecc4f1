#include "core/coord/lease.h"

#include "core/codec/bytes.h"
#include "io/task_group.h"

namespace restante::coord {
namespace {

// Returns whether the lease is lost; else the fiber was cancelled.
bool renew_until_lost(ObjectStore& store, LockOp op, Instant expiry) {
  op.action = LockOp::Action::renew;
  while (sleep_for(op.lifetime / 3)) {
    const Instant next_expiry = deadline_in(op.lifetime);
    const Result<void> renewed = store.lock(op);
    if (renewed) expiry = next_expiry;
    if (failed_with(renewed, Errc::not_found) || deadline_in(0s) > expiry) return true;
  }
  return false;
}

}  // namespace

Result<void> with_lease(ObjectStore& store, Random& random, const ObjectId& object, Duration lifetime,
                        const std::function<Result<void>()>& body) {
  LockOp op{.object = object, .holder = codec::sortable(random.next()), .lifetime = lifetime};
  const Instant expiry = deadline_in(lifetime);
  if (const Result<void> taken = store.lock(op); !taken) return fail(object.name, taken.error());

  Result<void> result;
  bool lost = false;
  TaskGroup working;
  TaskGroup renewing;
  working.spawn([&] { result = body(); });
  renewing.spawn([&] {
    lost = renew_until_lost(store, op, expiry);
    if (lost) working.cancel();
  });
  working.join();
  renewing.cancel_and_join();

  op.action = LockOp::Action::release;
  (void)store.lock(op);  // Else it expires.
  if (!lost || !failed_with(result, Errc::cancelled)) return result;
  return fail(Errc::busy, "the lease on " + object.name + " was lost");
}

}  // namespace restante::coord
