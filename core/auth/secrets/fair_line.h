#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <string>

#include "core/auth/sources/source.h"
#include "io/sync.h"

namespace restante::auth {

// Lets claimants through one at a time. Whoever has asked least since the line was last empty goes first, by
// origin and then by name. Among equals it is the newest, who would otherwise wait for all of a burst.
// Every fourth turn is the oldest's, so that nobody waits for ever.
class FairLine : Pinned {
  struct Waiter {
    const std::uint64_t* of_origin = nullptr;
    const std::uint64_t* of_name = nullptr;
    Event admitted;
  };

 public:
  class Turn : Pinned {
   public:
    explicit Turn(FairLine& line) : line_(line) {}
    ~Turn();

    Result<void> wait(const Claimant& claimant);  // Errc::cancelled.

   private:
    FairLine& line_;
    Waiter waiter_;
  };

 private:
  void admit_next();

  std::list<Waiter*> waiters_;  // The newest first.
  bool is_busy_ = false;
  std::uint64_t turns_ = 0;
  std::map<std::string, std::uint64_t> by_origin_;
  std::map<std::string, std::uint64_t> by_name_;
};

}  // namespace restante::auth
