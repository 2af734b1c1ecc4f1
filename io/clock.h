#pragma once

#include <chrono>

#include "io/port.h"

namespace restante {

using namespace std::chrono_literals;

using Duration = std::chrono::microseconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using WallTime = std::chrono::sys_time<Duration>;

inline constexpr Instant never = Instant::max();

// Neither call suspends.
class Clock : public Port {
 public:
  // Never goes back, but can leap ahead. Means nothing to another process.
  virtual Instant now() = 0;

  // Can be hours wrong and can step either way: good for showing and for scheduling, never for safety.
  virtual WallTime wall() = 0;
};

}  // namespace restante
