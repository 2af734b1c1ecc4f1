#include "core/chunks/volume_turn.h"

namespace restante::chunks {

void VolumeTurn::give_back_if_idle() {
  if (!lock_ || ports_.clock.now() - used_at_ <= cap) return;
  give_back();
  not_before_ = ports_.clock.now() + cooldown;  // Or it would win the race for it again.
}

bool VolumeTurn::try_take() {
  if (lock_) return true;
  if (ports_.clock.now() < not_before_) return false;
  auto taken = ports_.disk.lock_volume(directory_);
  if (!taken) return taken.error().code != Errc::busy;
  lock_ = std::move(*taken);
  note_progress();
  return true;
}

}  // namespace restante::chunks
