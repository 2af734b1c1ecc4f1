#pragma once

#include <memory>

#include "io/network.h"

namespace restante {

// The server's side of TLS. Unlike other ports, one serves all loops.
class Tls : public Port {
 public:
  // Suspends for the handshake. A read of the new Stream never waits to write.
  virtual Result<std::unique_ptr<Stream>> accept(std::unique_ptr<Stream> plain, Instant deadline) = 0;
};

}  // namespace restante
