#pragma once

#include "core/access/login/session_list.h"
#include "core/access/memory.h"
#include "core/auth/users.h"
#include "io/shared_counts.h"

namespace restante::jobs::learning {
struct Options;
}

namespace restante::metrics {
class Meters;
}

namespace restante::access {

class EventListener;
class Warden;

struct Options {
  bool allow_remote_plaintext = false;  // Else a password needs TLS, loopback or a Unix socket.
  std::uint64_t connections_per_user = 256;
  std::uint64_t connections_per_address = 1024;
  // Of the process. The program sets these two by the machine.
  std::uint64_t connections = UINT32_MAX;
  std::uint64_t memory_bytes = UINT64_MAX;
};

// What the loops of a process count together, across all protocols.
struct ProcessCounts {
  SharedCounts connections;
  auth::FailedLogins failed_logins;
  SharedCounts memory;
  SessionList sessions;
};

// What the front ends of one loop share.
struct Service {
  MemoryBudget memory() const { return {&counts.memory, options.memory_bytes}; }

  mail::Context& mail;
  auth::Users& users;
  const Options& options;
  const jobs::learning::Options& learning;
  ProcessCounts& counts;
  std::uint64_t max_message_bytes = 0;
  Warden* warden = nullptr;           // Without one, a session ends only at its next request.
  EventListener* listener = nullptr;  // Hears what those do who have logged in.
  metrics::Meters* meters = nullptr;
};

}  // namespace restante::access
