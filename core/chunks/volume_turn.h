#pragma once

#include <memory>
#include <string>

#include "io/ports.h"

namespace restante::chunks {

// Migrations that share a file system go one at a time, or each could get half way and fill it. This only
// spreads work: nothing is safe because of it.
class VolumeTurn {
 public:
  static constexpr Duration cap = 6h;  // Of holding it with no progress.
  static constexpr Duration cooldown = 1min;

  VolumeTurn(const Ports& ports, std::string directory) : ports_(ports), directory_(std::move(directory)) {}

  // False while another has it. Where the file system cannot lock, it is always this one's turn.
  bool try_take();
  void note_progress() { used_at_ = ports_.clock.now(); }
  void give_back() { lock_.reset(); }
  void give_back_if_idle();

 private:
  Ports ports_;
  std::string directory_;
  std::unique_ptr<FileLock> lock_;
  Instant used_at_;
  Instant not_before_ = Instant::min();
};

}  // namespace restante::chunks
