#pragma once

#include <span>

#include "core/transfer/remote/listing.h"

namespace restante::transfer::remote {

// Source::read() for the open folder, whose messages are `stored`.
Result<void> read_bodies(Session& session, std::span<const Stored> stored,
                         std::span<const std::size_t> indexes, Receiver& receiver);

}  // namespace restante::transfer::remote
