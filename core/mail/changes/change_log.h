#pragma once

#include "core/mail/account/account.h"

// What has changed anywhere in an account. It may report too much, and never too little.
namespace restante::mail {

struct LogPosition {
  static auto fields(auto& self) { return std::tie(self.epoch, self.sequence); }
  bool operator==(const LogPosition&) const = default;

  std::uint64_t epoch = 0;
  std::uint64_t sequence = 0;
};

struct Changes {
  std::vector<LogEntry> entries;  // An open intent counts as a partial entry.
  LogPosition position;           // To ask from next time.
  // The log does not reach back to the position that was given: look at every mailbox, after this call.
  bool resynchronise = false;
  std::uint64_t news = 0;  // As in the AccountHeader.
};

// Start with an empty position.
Result<Changes> changes_since(Account& account, const LogPosition& position);

// Writers notify only while someone has asked within this time, so most deliveries are spared the operation.
inline constexpr Duration watch_lifetime = 30min;

class ChangeFollower {
 public:
  // With `bell`, call keep_asking() in place of wait(): at first, and before each look after it has rung.
  explicit ChangeFollower(Account account, Doorbell* bell = nullptr);
  void keep_asking();

  // Suspends until changes_since() may have news: at once after a change on any server, and else within
  // Limits::poll. Errc::timed_out, Errc::cancelled.
  Result<void> wait(Instant deadline = never);

 private:
  Account account_;
  coord::WatchHub::Follower follower_;
  Instant asked_until_;
};

}  // namespace restante::mail
