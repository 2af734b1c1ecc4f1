#pragma once

#include <memory>
#include <string>

#include "io/network.h"

namespace restante {

// The client's side of TLS. Unlike other ports, one serves all loops.
class TlsClient : public Port {
 public:
  // Suspends for the handshake. Errc::denied unless the peer shows a trusted certificate for `name`, which
  // is a host name or an IP address.
  virtual Result<std::unique_ptr<Stream>> connect(std::unique_ptr<Stream> plain, const std::string& name,
                                                  Instant deadline) = 0;
};

}  // namespace restante
