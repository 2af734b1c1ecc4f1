#pragma once

#include <optional>

#include "io/network.h"
#include "io/stream_reader.h"

namespace restante::wire {

struct ProxyHeader {
  std::optional<Endpoint> client;  // None for the proxy's own checks, and for what is not TCP.
  bool has_tls = false;            // Between the client and the proxy.
};

// HAProxy's PROXY protocol, version 1 or 2. Errc::invalid for anything else.
Result<ProxyHeader> read_proxy_header(StreamReader& input);

}  // namespace restante::wire
