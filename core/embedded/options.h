#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/chunks/options.h"
#include "io/clock.h"

namespace restante::embedded {

struct Options {
  std::string directory;

  // Only work that frees space may leave less of the disk than this, and no write less than a quarter of it.
  // A commit that meets a full disk stops the store, so the point is never to get there.
  std::uint64_t reserve_bytes = 8ULL << 20;

  std::size_t inline_bytes = 256UZ << 10;  // A payload up to this size rides in its commit,
  std::size_t backlog_bytes = 16UZ << 20;  // while no more than this waits to be moved to files.
  Duration tidy_delay = 1s;                // How long such work may wait, to be done in one batch.

  std::uint64_t log_bytes = 32ULL << 20;  // That the log grows to.
  std::uint32_t log_block_bytes = 4096;  // No two entries share one, so a write cannot tear an earlier entry.
  Duration log_lifetime = 1h;            // Then its file goes, and with it the bytes of removed mail.
  bool skips_damaged_log = false;        // Else such a store does not open.

  chunks::Engine engine = chunks::Engine::files;
  chunks::MigrationOptions migration;

  // With less free space there is no log, since what it holds is owed room that it has not taken yet.
  std::uint64_t room_for_log() const { return reserve_bytes + 4 * log_bytes; }

  // Payloads guards the reserve itself, and may use half of it for the backlog. A migration's copies stop
  // well short of where mail is refused.
  chunks::Options of_chunks() const {
    chunks::Options options{engine, reserve_bytes / 4, migration};
    options.migration.headroom_bytes += 2 * reserve_bytes;
    return options;
  }
};

}  // namespace restante::embedded
