#pragma once

#include <memory>

#include "core/auth/users.h"
#include "core/coord/byte_cache.h"
#include "core/imap/options.h"
#include "core/metrics/meters.h"
#include "io/tls.h"

namespace restante::jobs::learning {
struct Options;
}
namespace restante::search {
class Service;
}

namespace restante::imap {

// What the sessions of one loop share.
struct Service {
  mail::Context& mail;
  search::Service& search;
  auth::Users& users;
  const Options& options;
  const jobs::learning::Options& learning;
  Tallies& tallies;
  coord::ByteCache& descriptions;
  Tls* tls = nullptr;
  std::uint64_t max_message_bytes = 0;
  std::size_t max_connections = 0;
  std::size_t connections = 0;
  metrics::Meters* meters = nullptr;
};

enum class Start : std::uint8_t { plain, tls };

// Speaks IMAP until the client leaves or the fiber is cancelled.
void serve(Service& service, Start start, std::unique_ptr<Stream> stream);

}  // namespace restante::imap
