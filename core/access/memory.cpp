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
  const Instant deadline = deadline_in(longest_wait_for_memory);
  for (;;) {
    if (std::optional<Reservation> taken = try_take(budget, user, bytes)) return *std::move(taken);
    if (deadline_in(0s) > deadline)
      return fail(Errc::unavailable, "other sessions hold all memory that this one may use");
    TRY(sleep_for(memory_poll));
  }
}

std::optional<Reservation> Reservation::try_take(const MemoryBudget& budget, const mail::AccountId& user,
                                                 std::uint64_t bytes) {
  Reservation taken;
  if (budget.in_use == nullptr || bytes == 0) return taken;
  taken.in_use_ = budget.in_use;
  taken.bytes_ = bytes;
  const bool is_small = bytes < small_bytes;
  const std::uint64_t for_commands = budget.bytes / 4;
  const std::uint64_t share = std::min(for_commands / 4, max_bytes_of_user);
  const std::optional<std::uint64_t> held = taken.add(user.hex(), is_small ? share + share / 2 : share);
  if (!held) return std::nullopt;
  // Half is kept for the first command of each user, so that it takes many who stall to use it up.
  const std::uint64_t most = *held < small_bytes ? for_commands : for_commands / 2;
  if (!taken.add("", is_small ? UINT64_MAX : most)) return std::nullopt;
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
std::optional<std::uint64_t> Reservation::add(const std::string& key, std::uint64_t most) {
  std::optional<std::uint64_t> before;
  in_use_->update(key, [&](SharedCounts::Count& count) {
    if (count.value == 0 || count.value + bytes_ <= most)
      before = std::exchange(count.value, count.value + bytes_);
  });
  if (before) keys_.push_back(key);
  return before;
}

void Reservation::release() {
  for (const std::string& key : std::exchange(keys_, {}))
    in_use_->update(key, [this](SharedCounts::Count& count) { count.value -= bytes_; });
}

}  // namespace restante::access
