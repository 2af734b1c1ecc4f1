#pragma once

#include "core/mail/account/account.h"

// What an account's scripts remember for a time: the messages that `duplicate` has seen, and what has been
// sent. Only hashes are kept, in a fixed number of pages, and a write to a page drops what has expired there.
// Reads are settled, and writes deferred.
namespace restante::mail {

enum class Tracked : std::uint8_t { duplicate, redirect, reply };

struct TrackedEntry {
  static auto fields(auto& self) { return std::tie(self.hash, self.expires, self.draft); }

  std::array<char, 16> hash{};
  WallTime expires;
  // The submission that is to be sent for it, until that is known to be released.
  std::optional<BlobId> draft;
};

// One thing that may be remembered. It borrows the account.
class Tracking {
 public:
  Tracking(Account& account, Tracked kind, std::string_view key);

  Result<std::optional<TrackedEntry>> find();  // None once it has expired.
  // Enters it with that draft unless it is there, and returns what then is. An entry with the draft `spent`
  // counts as none. A full page drops the entry that expires first, but for replies it is Errc::over_quota.
  Result<TrackedEntry> claim(Duration period, const BlobId& draft, const std::optional<BlobId>& spent);
  Result<void> confirm(const BlobId& draft);  // The entry forgets its draft, if it has this one.
  Result<void> remember(Duration period);

 private:
  using Change = std::function<Result<void>(std::optional<TrackedEntry>&)>;
  Result<void> update(const Change& change);

  Account& account_;
  Tracked kind_;
  std::array<char, 16> hash_{};
  std::string page_key_;
};

// Counts mail that scripts send, by days of UTC. Errc::over_quota, and nothing is counted, past `limit`.
Result<void> take_allowance(Account& account, Tracked kind, std::uint32_t count, std::uint32_t limit);
Result<void> return_allowance(Account& account, Tracked kind, std::uint32_t count);  // It was not sent.

// For a backup and its restore, which drops nothing that the account has.
using TrackingPages = std::map<std::string, std::vector<TrackedEntry>>;
Result<TrackingPages> read_tracking(Account& account);
Result<void> add_missing_tracking(Account& account, const TrackingPages& pages);

}  // namespace restante::mail
