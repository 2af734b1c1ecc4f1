#pragma once

#include <memory>

#include "io/network.h"
#include "io/object_store.h"

namespace restante::embedded {

// The ObjectStore of the server at `socket`; Errc::closed if there is none. Once that server has ended,
// every call fails, even if another takes its place: deferred writes may have ended with it.
Result<std::unique_ptr<ObjectStore>> connect_to_store(Network& network, const Endpoint& socket);

}  // namespace restante::embedded
