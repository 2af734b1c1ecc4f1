#include "core/chunks/control.h"

#include "io/scheduler.h"

namespace restante::chunks {

Result<Progress> migrate_now(const Control& control, std::uint64_t bytes_per_second,
                             const std::function<void(const Progress&)>& show) {
  Progress progress =
      TRY(control({.verb = Command::Verb::hurry, .bytes_per_second = bytes_per_second})).progress;
  if (progress.phase == Phase::finished) return Progress{.phase = Phase::finished};
  for (Duration pause = 1ms; progress.phase != Phase::finished && !progress.obstacle;
       pause = std::min<Duration>(2 * pause, 50ms)) {
    show(progress);
    TRY(sleep_for(pause));
    progress = TRY(control({.verb = Command::Verb::progress})).progress;
  }
  return progress;
}

}  // namespace restante::chunks
