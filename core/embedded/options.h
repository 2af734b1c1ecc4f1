#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "io/clock.h"

namespace restante::embedded {

struct Options {
  std::string directory;

  // Payload is refused where it would leave less of the disk than this, and every write below a quarter
  // of it. A commit that meets a full disk stops the store, so the point is never to get there.
  std::uint64_t reserve_bytes = 8ULL << 20;

  std::size_t inline_bytes = 256UZ << 10;  // A payload up to this size rides in its commit,
  std::size_t backlog_bytes = 16UZ << 20;  // while no more than this waits to be moved to files.
  Duration tidy_delay = 1s;                // How long such work may wait, to be done in one batch.
};

}  // namespace restante::embedded
