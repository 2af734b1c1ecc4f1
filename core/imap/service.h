#pragma once

#include <memory>

#include "core/access/login/conversation.h"
#include "core/coord/byte_cache.h"
#include "core/imap/options.h"
#include "core/metrics/meters.h"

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
  metrics::Meters* meters = nullptr;
  std::string sieve_url;  // If users' scripts run for what they do in IMAP.
};

// Until the client leaves or the fiber is cancelled.
void speak(Service& service, access::Conversation& conversation);

}  // namespace restante::imap
