#pragma once

#include <functional>

#include "io/object_store.h"
#include "io/random.h"

namespace restante::coord {

// Runs `body` while this fiber holds the lock on `object`, and cancels it once the lock may be lost. A paused
// holder learns of that late, so a lease spreads work and never protects it.
//   Errc::busy  Another holds the lease, or it was lost and `body` gave up.
Result<void> with_lease(ObjectStore& store, Random& random, const ObjectId& object, Duration lifetime,
                        const std::function<Result<void>()>& body);

}  // namespace restante::coord
