#pragma once

#include "core/access/login/session_list.h"
#include "core/auth/users.h"
#include "io/shared_counts.h"

namespace restante::jobs::learning {
struct Options;
}

namespace restante::access {

struct Options {
  bool allow_remote_plaintext = false;  // Else a password needs TLS, loopback or a Unix socket.
  std::uint64_t connections_per_user = 256;
  std::uint64_t connections_per_address = 1024;
};

// What the loops of a process count together, across all protocols.
struct ProcessCounts {
  SharedCounts connections;
  SharedCounts failed_logins{100'000};
  SessionList sessions;
};

// What the front ends of one loop share.
struct Service {
  mail::Context& mail;
  auth::Users& users;
  const Options& options;
  const jobs::learning::Options& learning;
  ProcessCounts& counts;
  std::uint64_t max_message_bytes = 0;
};

}  // namespace restante::access
