#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/mail/ids.h"
#include "io/result.h"
#include "io/shared_counts.h"

namespace restante::access {

// The memory of all sessions of a process. Three quarters are for connections as such, and a quarter is for
// the mail that their commands hold.
struct MemoryBudget {
  static constexpr std::uint64_t connection_bytes = 24UZ << 10;

  std::uint64_t connections() const { return bytes / 4 * 3 / connection_bytes; }

  SharedCounts* in_use = nullptr;  // Null for no budget.
  std::uint64_t bytes = 0;
};

// Counts against the budget for as long as it exists.
class Reservation {
 public:
  // Anything smaller waits for no other user, so that short work is never held up.
  static constexpr std::uint64_t small_bytes = 256UZ << 10;

  // Waits while the budget or the user's share of it is used up. Errc::unavailable if that lasts.
  static Result<Reservation> take(const MemoryBudget& budget, const mail::AccountId& user,
                                  std::uint64_t bytes);

  static std::optional<Reservation> try_take(const MemoryBudget& budget, const mail::AccountId& user,
                                             std::uint64_t bytes);

  Reservation() = default;
  Reservation(Reservation&& other) noexcept { *this = std::move(other); }
  Reservation& operator=(Reservation&& other) noexcept;
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { release(); }

 private:
  // Returns what the key had before, unless that leaves no room.
  std::optional<std::uint64_t> add(const std::string& key, std::uint64_t most);
  void release();

  SharedCounts* in_use_ = nullptr;
  std::vector<std::string> keys_;  // That it has been added to.
  std::uint64_t bytes_ = 0;
};

}  // namespace restante::access
