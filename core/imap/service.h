#pragma once

#include <memory>

#include "core/access/service.h"
#include "core/coord/byte_cache.h"
#include "core/imap/options.h"
#include "core/metrics/meters.h"
#include "io/tls.h"

namespace restante::search {
class Service;
}

namespace restante::imap {

// What the sessions of one loop share.
struct Service {
  const access::Service& access;
  search::Service& search;
  const Options& options;
  coord::ByteCache& descriptions;
  Tls* tls = nullptr;
  std::size_t max_connections = 0;
  std::size_t connections = 0;
  metrics::Meters* meters = nullptr;
};

enum class Start : std::uint8_t { plain, tls };

// Speaks IMAP until the client leaves or the fiber is cancelled.
void serve(Service& service, Start start, std::unique_ptr<Stream> stream);

}  // namespace restante::imap
