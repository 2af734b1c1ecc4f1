#pragma once

#include <string>

#include "core/auth/failed_logins.h"

namespace restante::auth {

// What a peer is counted as: its IPv4 address or its IPv6 /64. Empty on this machine, where one address
// stands for many users.
std::string origin_of(const Endpoint& peer);

// Slows down guessing. After a few failures of one name from one origin, or many of any, the answers to that
// origin take turns, ever further apart. Right ones too, or else their speed would give them away.
class Throttle {
 public:
  // An origin that `is_shared` by many users is slowed down only for each name.
  Throttle(mail::Context& context, FailedLogins& failures, const std::string& origin, bool is_shared,
           const std::string& name);

  // Both give Errc::busy if the turn is too far off.
  Result<void> admit();
  Result<void> take_turn(bool has_failed);

 private:
  Result<void> check_wait();

  mail::Context& context_;
  FailedLogins& failures_;
  std::vector<FailedLogins::Key> keys_;  // The name's first.
};

}  // namespace restante::auth
