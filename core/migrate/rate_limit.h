#pragma once

#include "io/scheduler.h"

namespace restante::migrate {

// One limit for all fibers that share it.
class RateLimit {
 public:
  explicit RateLimit(std::uint64_t bytes_per_second) : bytes_per_second_(bytes_per_second) {}  // 0 is none.

  Result<void> take(std::uint64_t bytes) {
    if (bytes_per_second_ == 0) return {};
    const Instant now = deadline_in(0s);
    const std::chrono::duration<double> cost(static_cast<double>(bytes) /
                                             static_cast<double>(bytes_per_second_));
    paid_until_ = std::max(paid_until_, now - most_credit) + std::chrono::ceil<Duration>(cost);
    return paid_until_ > now ? sleep_for(paid_until_ - now) : Result<void>();
  }

 private:
  static constexpr Duration most_credit = 100ms;  // Makes up for sleeps that last too long.

  std::uint64_t bytes_per_second_;
  Instant paid_until_;
};

}  // namespace restante::migrate
