#pragma once

#include "core/auth/users.h"
#include "core/metrics/meters.h"

namespace restante::delivery {

struct Service {
  mail::Context& mail;
  auth::Users& users;
  std::string hostname;
  std::uint64_t max_message_bytes = 0;
  // Null in a command, which tells its caller instead.
  Log* log = nullptr;
  metrics::Meters* meters = nullptr;
  std::uint32_t quota_grace_percent = 0;
  mutable bool has_seen_account = false;  // In the directory, which never drops an entry.
};

}  // namespace restante::delivery
