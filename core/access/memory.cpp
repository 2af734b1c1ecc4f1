#include "core/access/memory.h"

#include "io/scheduler.h"

namespace restante::access {
namespace {

constexpr std::uint64_t max_bytes_of_user = 128UZ << 20;
constexpr Duration longest_wait_for_memory = 30s;
constexpr Duration memory_poll = 20ms;  // Whoever makes room may be on another loop.

}  // namespace

Result<Reservation> Reservation::take(const MemoryBudget& budget, const mail::AccountId& user,
                                      std::uint64_t bytes) {
  Reservation taken;
  if (budget.in_use == nullptr) return taken;
  taken.in_use_ = budget.in_use;
  taken.bytes_ = bytes;
  const std::uint64_t for_commands = budget.bytes / 4;
  const Instant deadline = deadline_in(longest_wait_for_memory);
  while (!taken.add(user.hex(), std::min(for_commands / 4, max_bytes_of_user)) ||
         !taken.add("", for_commands)) {
    taken.release();
    if (deadline_in(0s) > deadline)
      return fail(Errc::unavailable, "other sessions hold all memory that this one may use");
    TRY(sleep_for(memory_poll));
  }
  return taken;
}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  release();
  in_use_ = other.in_use_;
  keys_ = std::exchange(other.keys_, {});
  bytes_ = other.bytes_;
  return *this;
}

// The first always fits, or a small budget would stop all work.
bool Reservation::add(const std::string& key, std::uint64_t most) {
  bool fits = false;
  in_use_->update(key, [&](SharedCounts::Count& count) {
    fits = bytes_ < small_bytes || count.value == 0 || count.value + bytes_ <= most;
    if (fits) count.value += bytes_;
  });
  if (fits) keys_.push_back(key);
  return fits;
}

void Reservation::release() {
  for (const std::string& key : std::exchange(keys_, {}))
    in_use_->update(key, [this](SharedCounts::Count& count) { count.value -= bytes_; });
}

}  // namespace restante::access
