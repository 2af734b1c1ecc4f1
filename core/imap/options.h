#pragma once

#include <vector>

#include "core/imap/roll.h"
#include "io/ip_address.h"
#include "io/shared_counts.h"

namespace restante::imap {

struct Options {
  bool allow_remote_plaintext = false;  // Else a password needs TLS, loopback or a Unix socket.
  char separator = '/';                 // Or '.'.
  bool inbox_prefix = false;            // Shows the user's mailboxes under INBOX.
  std::vector<Subnet> proxy_networks;   // Their connections, and no others, begin with a PROXY header.
  std::uint64_t connections_per_user = 256;
  std::uint64_t connections_per_address = 1024;
  std::uint64_t cache_bytes = 32ULL << 20;  // Of envelopes and structures, for each loop.
  std::chrono::seconds login_time = 3min;
  std::chrono::seconds idle_time = 30min;  // The least that RFC 3501 allows.
};

// What the loops of a process count together.
struct Tallies {
  SharedCounts connections;
  SharedCounts failed_logins{100'000};
  Roll roll;
};

}  // namespace restante::imap
