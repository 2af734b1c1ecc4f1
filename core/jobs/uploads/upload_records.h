#pragma once

#include <functional>

#include "core/coord/salvage.h"
#include "core/jobs/uploads/options.h"
#include "core/jobs/uploads/ticket.h"
#include "core/mail/account/account.h"

namespace restante::jobs::uploads {

// Its state only ever advances.
struct Record {
  enum class State : std::uint8_t { writing, stored, ended };

  static constexpr codec::Format format{"upload", 1};
  static auto fields(auto& self) { return std::tie(self.copy, self.fence, self.due, self.state); }

  bool is_spent(WallTime now) const { return state == State::ended || due <= now; }
  bool is_readable(WallTime now) const { return state == State::stored && !is_spent(now); }

  mail::Blob copy;
  std::uint64_t fence = 0;  // Of its Ticket.
  WallTime due;             // When it expires or, while it is being written, is given up.
  State state = State::writing;
};

// The records of one account's uploads, in the account's own object. Once a purge has closed that, nothing
// here changes it any more. Reads are settled, and writes deferred.
class UploadRecords {
 public:
  using Condition = std::function<bool(const Record&)>;

  explicit UploadRecords(mail::Account account) : account_(std::move(account)) {}

  Ticket ticket_of(const Record& record) const { return {account_.id(), record.copy, record.fence}; }

  Result<std::optional<Record>> find(const mail::BlobId& id);  // None in an account that is closed.
  Result<std::vector<Record>> list();  // At least those that exist throughout the call.
  Result<std::vector<ObjectId>> chunks();
  Result<std::uint64_t> read_fence();

  // After each of the first three errors, there is no record and never will be.
  //   Errc::conflict    The fence is no longer the record's.
  //   Errc::over_quota
  //   Errc::no_account, and the other errors of AccountEdit::check_open() and Account::update()
  Result<void> reserve(const Record& record, const Options& options);
  // For the writer. Errc::timed_out if the upload has been ended; Errc::no_account.
  Result<void> advance(const Record& record);

  // Returns the record if it fails the condition. Otherwise the upload can never be read or reserved again.
  Result<std::optional<Record>> end_if(const Ticket& ticket, const Condition& condition);
  // For one that has ended: frees its room. Fine if it is gone.
  Result<void> erase(const Ticket& ticket);

 private:
  mail::Account account_;
};

void recount_uploads(coord::Remains& account);

}  // namespace restante::jobs::uploads
