#pragma once

#include <cstdint>
#include <functional>

#include "core/embedded/options.h"
#include "io/object_store.h"
#include "io/ports.h"

namespace restante::embedded {

enum class Role : std::uint8_t {
  server,  // Opens or creates the store, migrates its chunks, and answers commands. Errc::busy for a second.
  first_command,  // Goes through the server if there is one, else opens or creates the store.
  command,        // Likewise, but Errc::not_found where there is no store.
};

// Runs `body` on the embedded store, with the store's own workers beside it. Waits a while for a command
// that has the store open. If the store stops, `body` is cancelled and the result is that failure.
Result<void> with_store(const Ports& ports, const Options& options, Role role,
                        const std::function<Result<void>(ObjectStore&)>& body);

}  // namespace restante::embedded
