#pragma once

#include <span>

#include "core/transfer/remote/session.h"

namespace restante::transfer::remote {

// Source::read() for the open folder. Some servers only estimate the sizes that they list.
Result<void> read_bodies(Session& session, std::span<const Listed> messages, Receiver& receiver);

}  // namespace restante::transfer::remote
