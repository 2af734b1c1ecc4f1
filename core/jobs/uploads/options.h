#pragma once

#include <cstdint>

#include "io/clock.h"

namespace restante::jobs::uploads {

// No time here bears on safety, and servers of one store may differ in all of these.
struct Options {
  bool removes_expired = true;  // Whether this server takes part in that.
  Duration lifetime = 24h;      // From the last byte.
  std::uint32_t per_account = 256;
  std::uint64_t bytes_per_account = 1ULL << 30;
  Duration patience = 1h;  // For each chunk. After this, an unfinished upload is taken for a dead writer's.
  Duration lease = 1min;
  Duration poll = 1min;
};

}  // namespace restante::jobs::uploads
