#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "core/mail/account/account.h"

// A mail to a user whose account has reached a *level*, which is a percentage of either of its limits.
namespace restante::delivery {

struct QuotaWarnings {
  std::set<std::uint32_t> levels;  // None turns them off.
  std::string hostname;
  bool only_arms = false;  // It notes that usage has fallen, and posts nothing.
};

// From now on, each change to mail through `context` is followed by what it makes due, in the background.
// Below the lowest level, new mail costs no object operation; above it, only a loop's first does.
// It keeps the context's listener and adds to it, so it comes after search::Service::listen().
void watch_quotas(mail::Context& context, QuotaWarnings warnings);

// Makes up for whatever watch_quotas() has missed. Returns whether the account is near its quota: at the
// lowest level or above, or at 80% if there are none. Deferred, and safe beside rivals.
Result<bool> review_quota(mail::Account& account, QuotaWarnings warnings);

}  // namespace restante::delivery
