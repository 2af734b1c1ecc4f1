#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "io/log.h"
#include "io/network.h"

namespace restante::wire {

// Runs `serve` in a fiber of its own for each client. Beyond `limit` at once, clients wait their turn.
// Returns once the calling fiber is cancelled, and with it all of those have ended.
void accept_connections(Listener& listener, std::size_t limit, Log& log,
                        const std::function<void(std::unique_ptr<Stream>)>& serve);

}  // namespace restante::wire
