#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/jobs/uploads/options.h"
#include "core/mail/account/account.h"

// Bytes that an account keeps for a while, outside its mailboxes and its quota. No message ever points at an
// upload's blob: whoever makes one of it stores the bytes anew. Answers are settled.
namespace restante::jobs::uploads {

inline constexpr const char* queue_name = "uploads";  // One coord::DueQueue in jobs::admin_space.

struct Stored {
  bool operator==(const Stored&) const = default;

  std::string id;
  std::uint64_t bytes = 0;
  WallTime expires;
};

using Source = std::function<Result<std::string>()>;  // The next piece; empty at the end.
using Sink = std::function<Result<void>(std::string_view)>;

// Holds one piece and one chunk in memory. Durable on success. After an error, be it the source's, the upload
// is removed at once or else by a worker.
//   Errc::over_quota  The account has no room for it. The source has not been called.
//   Errc::invalid     `size` is 0, or the source gives another.
//   Errc::timed_out   It was so slow that it has been given up.
//   Errc::no_account  The account is being purged.
//   Errc::busy        The account is locked or contended.
Result<Stored> put(mail::Account& account, const Options& options, std::uint64_t size, const Source& source);

// Those that can be read, in the order of their ids.
Result<std::vector<Stored>> list(mail::Account& account);

// Gives `sink` exactly the bytes, a chunk at a time. An error can come after some of them.
//   Errc::not_found  It is missing, unfinished or expired, or it has gone during the call.
//   Errc::corrupt    It is there, and damaged.
Result<void> read(mail::Account& account, const std::string& id, const Sink& sink);

// Durable on success, and its room is free. Errc::not_found as for read().
Result<void> remove(mail::Account& account, const std::string& id);

// Removes what has expired, until the fiber is cancelled.
void work(mail::Context& context, const Options& options);

// Gives each upload of each account its queue entry again. Lists no pool.
Result<void> rebuild(mail::Context& context);

}  // namespace restante::jobs::uploads
