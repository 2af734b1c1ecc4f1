#pragma once

#include <cstddef>
#include <cstdint>

#include "io/clock.h"

namespace restante::chunks {

enum class Engine : std::uint8_t { files, lmdb };

struct MigrationOptions {
  bool copies = true;
  bool retires = true;
  std::uint64_t bytes_per_second = 32ULL << 20;  // Of copying and of verifying; 0 is no limit.
  std::uint64_t headroom_bytes = 0;              // Copies leave this much above the reserve for new chunks.
  std::size_t batch_chunks = 8192;
  std::uint64_t batch_bytes = 32ULL << 20;

  Duration retention = 4h;  // From the last copy to the retirement, for an operator to change their mind.
  Duration hold = 72h;      // From the first start until the first wave may shed,
  Duration wave = 24h;      // and from each wave to the next.
  Duration proof_lifetime = 30min;
  Duration second_look = 5min;  // At something that stood in the way.
};

struct Options {
  // With `lmdb`, a store that holds no chunk gets an LMDB environment, and a store that has one stays on it.
  Engine engine = Engine::files;
  std::uint64_t reserve_bytes = 8ULL << 20;  // No chunk is written that would leave less of the disk.
  MigrationOptions migration;
};

}  // namespace restante::chunks
