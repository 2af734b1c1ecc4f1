#pragma once

#include <cstddef>

#include "io/clock.h"

namespace restante::jobs {

// No value here bears on safety, and servers of one store may differ in them.
struct Options {
  bool runs = true;                   // Whether this server takes jobs.
  Duration scrub_interval = 24h;      // 0 schedules none.
  Duration retention_interval = 24h;  // Likewise for the job of that name.
  Duration scrub_offset = 3h;         // Of both, from midnight UTC.
  std::size_t jobs_at_once = 2;       // For each loop,
  std::size_t accounts_at_once = 4;   // and for each batch.
  std::size_t accounts_per_checkpoint = 64;

  Duration lease = 1min;
  Duration poll = 1min;
  Duration plan_lifetime = 1h;
  Duration retention = 24h * 7;  // Of a job's record.
};

}  // namespace restante::jobs
