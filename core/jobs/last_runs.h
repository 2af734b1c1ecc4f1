#pragma once

#include <cstdint>

#include "core/codec/record.h"
#include "core/mail/context.h"

// When the upkeep of the whole store was last done, and what it found. Only the metrics rest on it.
namespace restante::jobs {

enum class Routine : std::uint8_t { backup, scrub, retention };

struct LastRun {
  static constexpr codec::Format format{"last run", 1};
  static auto fields(auto& self) {
    return std::tie(self.ended, self.findings, self.left_wrong, self.near_quota);
  }

  WallTime ended;  // The epoch for never.
  std::uint64_t findings = 0;
  std::uint64_t left_wrong = 0;
  std::uint64_t near_quota = 0;  // Accounts.
};

struct LastRuns {
  LastRun backup;
  LastRun scrub;
  LastRun retention;
};

// As ended now. A failure is logged as a warning and fails no run, since it can only raise an alert.
void record_run(mail::Context& context, Routine routine, LastRun run = {});

Result<LastRuns> read_last_runs(mail::Context& context);  // A record that is damaged reads as never.

}  // namespace restante::jobs
