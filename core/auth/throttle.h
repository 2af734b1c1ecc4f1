#pragma once

#include <string>

#include "io/network.h"
#include "io/result.h"
#include "io/shared_counts.h"

namespace restante::auth {

// What a peer is counted as: its IPv4 address or its IPv6 /64. Empty on this machine, where one address
// stands for many users.
std::string origin_of(const Endpoint& peer);

// Slows down guessing. After a few failures of one name from one origin, or many of any, the answers to that
// origin take turns, ever further apart. Right ones too, or else their speed would give them away.
class Throttle {
 public:
  Throttle(SharedCounts& failures, const Endpoint& peer, const std::string& name);

  // Both give Errc::busy if the turn is too far off.
  Result<void> admit();
  Result<void> take_turn(bool has_failed);

 private:
  struct Key {
    std::string text;
    std::uint64_t free_failures = 0;
    bool is_forgiven = false;  // By a success.
  };

  SharedCounts& failures_;
  std::vector<Key> keys_;
};

}  // namespace restante::auth
