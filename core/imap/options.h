#pragma once

#include <vector>

#include "io/clock.h"
#include "io/ip_address.h"

namespace restante::imap {

struct Options {
  char separator = '/';                   // Or '.'.
  bool inbox_prefix = false;              // Shows the user's mailboxes under INBOX.
  std::string shared_prefix = "#shared";  // Each is one level of a name.
  std::string public_prefix = "#public";
  std::vector<Subnet> proxy_networks;       // Their connections, and no others, begin with a PROXY header.
  std::uint64_t cache_bytes = 32ULL << 20;  // Of envelopes and structures, for each loop.
  std::chrono::seconds keepalive_time =
      2min;  // Of silence during IDLE, which NATs and proxies take for death.
  std::chrono::seconds login_time = 3min;
  std::chrono::seconds idle_time = 30min;  // The least that RFC 3501 allows.
};

}  // namespace restante::imap
