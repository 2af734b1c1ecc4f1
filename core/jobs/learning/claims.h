#pragma once

#include <span>

#include "core/coord/salvage.h"
#include "core/mail/account/account.h"

namespace restante::jobs::learning {

// The first thing of a job to be written and the last to go. Its state only ever advances.
struct Claim {
  enum class State : std::uint8_t { preparing, confirmed, ended };

  static constexpr codec::Format format{"learning claim", 1};
  static auto fields(auto& self) { return std::tie(self.copy, self.held_until, self.state); }

  mail::Blob copy;
  WallTime held_until;  // When the job's first entry is due.
  State state = State::preparing;
};

// The owner index: all jobs of one account. It lives in the account's own object, so no job can begin or be
// confirmed once a purge has closed that. Reads are settled, and writes deferred.
class Claims {
 public:
  struct ClaimState {
    bool is_live() const { return is_open && claim && claim->state == Claim::State::confirmed; }

    std::string account_name;
    bool is_open = false;  // The account.
    std::optional<Claim> claim;
  };

  Claims(mail::Context& context, const mail::AccountId& account) : account_(context, account) {}

  Result<ClaimState> look_up(const mail::BlobId& copy);
  Result<std::vector<Claim>> list();       // At least those that exist throughout the call.
  Result<std::vector<ObjectId>> chunks();  // Of their copies.

  // Both are for all or none. Errc::too_large if the account would have more than `limit`.
  Result<void> add(std::span<const Claim> claims, std::uint32_t limit);
  // Errc::conflict if one has been ended.
  Result<void> confirm(std::span<const Claim> claims);

  // Ends the claim unless its state is past `furthest`. Returns it as it then is, if there is one.
  Result<std::optional<Claim>> end(const mail::BlobId& copy, Claim::State furthest);
  // For one that has ended. Fine if it is gone.
  Result<void> erase(const mail::BlobId& copy);

 private:
  mail::Account account_;
};

void recount_claims(coord::Remains& account);

}  // namespace restante::jobs::learning
