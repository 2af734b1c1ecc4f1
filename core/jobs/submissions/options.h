#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "io/tls_client.h"

namespace restante::jobs::submissions {

enum class Security : std::uint8_t { starttls, implicit, none };

struct RelayOptions {
  std::optional<Endpoint> address;
  Security security = Security::starttls;
  TlsClient* tls = nullptr;  // Needed unless `security` is none.
  std::string tls_name;      // That the certificate must bear, if it is not the host of `address`.
  std::string user;          // Empty for no AUTH.
  std::string password_file;
  std::string hostname = "localhost";  // For EHLO.
  Duration patience = 5min;            // For each wait.
};

// No time here bears on safety, and servers of one store may differ in all of them.
struct Options {
  RelayOptions relay;
  std::uint64_t max_message_bytes = 64ULL << 20;
  std::uint32_t max_per_account = 10'000;  // Ended ones count for as long as they are kept.
  std::size_t concurrency = 4;             // Conversations of one partition.
  std::uint32_t attempts = 10;
  Duration first_retry = 1min;  // It doubles, up to an hour.
  Duration sending_timeout = 15min;
  Duration retention = 24h * 7;
  Duration draft_grace = 10min;  // After this, an unfinished submit is taken for a dead writer's.
  Duration lease = 1min;
  Duration poll = 30s;
};

}  // namespace restante::jobs::submissions
