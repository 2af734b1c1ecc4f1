#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "io/result.h"

namespace restante::chunks {

// The values cross the store's socket, so new ones go at the end.
enum class Phase : std::uint8_t {
  idle,  // No process is migrating.
  starting,
  waiting_for_volume,
  copying,
  retaining,
  asking_peers,
  verifying,
  deleting,
  finished,
  on_lmdb,
  // Each of these has an obstacle.
  paused,
  held_back,
  short_of_space,
  holding,
  needs_operator,
  retrying,
};
std::string_view name_of(Phase phase);

// Of the migration in this process.
struct Progress {
  static auto fields(auto& self) {
    return std::tie(self.phase, self.obstacle, self.done, self.total, self.chunks_copied, self.bytes_copied,
                    self.bytes_returned, self.chunks_shed, self.unusable_count, self.unusable);
  }

  Phase phase = Phase::idle;
  std::optional<Error> obstacle;
  std::uint64_t done = 0;  // Chunks, in this phase.
  std::uint64_t total = 0;

  std::uint64_t chunks_copied = 0;
  std::uint64_t bytes_copied = 0;
  std::uint64_t bytes_returned = 0;  // What the environment took of the disk.
  std::uint64_t chunks_shed = 0;
  std::uint64_t unusable_count = 0;
  std::vector<std::string> unusable;  // The first of them.
};

}  // namespace restante::chunks
