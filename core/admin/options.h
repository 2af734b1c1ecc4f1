#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "io/network.h"

namespace restante::admin {

// What the status page says of the disks under a store. Any of it may be unknown.
struct StoreFacts {
  std::string kind;
  std::optional<std::uint64_t> free_bytes;
  std::string placement;   // On Ceph: where the store-wide state is.
  std::string migration;   // Its phase, if one is under way,
  std::uint64_t done = 0;  // and how far it has got in that.
  std::uint64_t total = 0;
};

using CertificateEnds = std::map<std::string, std::chrono::sys_seconds>;  // By file.

struct Options {
  std::optional<Endpoint> socket;  // A Unix socket. Whoever can connect has the full role.
  std::string token_file;          // One token a line, for the full role on the other listener.
  std::string support_token_file;
  std::string read_token_file;
  bool uses_tls = false;  // On the listener with tokens.
  Duration console_login_time = 8h;
  Duration interval = 15s;  // Between two looks at the meters, the queues and the disks.

  std::string version = "unknown";
  // What this release can do that an earlier one cannot. Names are only ever added.
  std::set<std::string> capabilities = {"kicks", "system-pool", "uploads"};
  bool always_registers = false;  // Even with no admin listener.
  bool is_only_server = false;    // No other can be running on this store.
  std::function<bool()> is_draining = [] { return false; };
  std::function<Result<StoreFacts>()> describe_store = [] { return StoreFacts(); };      // May suspend.
  std::function<CertificateEnds()> certificate_ends = [] { return CertificateEnds(); };  // Of those in use.
};

}  // namespace restante::admin
