#include "core/chunks/progress.h"

#include <array>

namespace restante::chunks {

std::string_view name_of(Phase phase) {
  constexpr std::array names = {
      "idle",           "starting", "waiting_for_volume", "copying", "retaining", "asking_peers",
      "verifying",      "deleting", "finished",           "on_lmdb", "paused",    "held_back",
      "short_of_space", "holding",  "needs_operator",     "retrying"};
  return std::to_underlying(phase) < names.size() ? names.at(std::to_underlying(phase)) : "unknown";
}

}  // namespace restante::chunks
