#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/auth/passwords.h"
#include "core/mail/context.h"
#include "io/object_store.h"
#include "io/ports.h"

namespace restante::server {

struct Endpoints {
  std::optional<Endpoint> imap;
  std::optional<Endpoint> lmtp;
  std::optional<Endpoint> admin;
};

struct Config {
  Endpoints listen;
  std::string hostname = "localhost";
  std::uint64_t max_message_bytes = 256ULL << 20;
  std::size_t max_connections = 10'000;  // For each listener and loop.
  bool allow_remote_plaintext = false;
  auth::HashCost hash_cost;
  mail::Limits limits;
};

// One whole server on one loop, in production and in the simulator alike. Once it listens, it calls
// `while_serving` with the ports that it got, and it serves until that returns. Then the sessions say goodbye
// and the writes under way are seen through.
Result<void> serve(const Config& config, const Ports& ports, ObjectStore& store,
                   const std::function<Result<void>(const Endpoints&)>& while_serving);

// A `while_serving` for a server that runs until its fiber is cancelled.
Result<void> until_cancelled(const Endpoints& endpoints);

}  // namespace restante::server
