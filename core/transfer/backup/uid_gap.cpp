#include "core/transfer/backup/uid_gap.h"

#include <algorithm>
#include <cmath>

namespace restante::transfer {
namespace {

constexpr double uids_per_root_second = 50'000;
constexpr std::uint64_t uids_to_spare = 1U << 24;

}  // namespace

// The gap widens with time, so that a second restore of the snapshot also passes what the first restored
// store has given out. It widens ever more slowly, so that it still fits after years: by 85 UIDs a second
// after a day, and by 4 after a year.
std::optional<mail::Uid> uid_next_after_gap(mail::Uid uid_next, Duration age) {
  const double seconds = std::max(std::chrono::duration<double>(age).count(), 0.0);
  const std::uint64_t next = uid_next + std::uint64_t{least_uid_gap} +
                             static_cast<std::uint64_t>(uids_per_root_second * std::sqrt(seconds));
  // Some clients keep UIDs in signed numbers, so no gap is to be what crosses that limit.
  const std::uint64_t limit = uid_next <= INT32_MAX ? INT32_MAX : UINT32_MAX;
  return next + uids_to_spare <= limit ? std::optional(static_cast<mail::Uid>(next)) : std::nullopt;
}

}  // namespace restante::transfer
