#pragma once

#include <memory>

#include "core/delivery/delivery.h"
#include "io/tls.h"

namespace restante::lmtp {

struct Options {
  Tls* tls = nullptr;        // For STARTTLS.
  bool demands_tls = false;  // Except on a Unix socket. Then `tls` demands a certificate.
};

// Speaks LMTP (RFC 2033) until the client leaves. Cancelled, it first answers a message that it has in full.
void serve(const delivery::Service& service, const Options& options, std::unique_ptr<Stream> stream);

}  // namespace restante::lmtp
