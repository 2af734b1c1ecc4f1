#pragma once

#include <memory>

#include "core/delivery/delivery.h"
#include "io/network.h"

namespace restante::lmtp {

// Speaks LMTP (RFC 2033) until the client leaves. Cancelled, it first answers a message that it has in full.
void serve(const delivery::Service& service, std::unique_ptr<Stream> stream);

}  // namespace restante::lmtp
