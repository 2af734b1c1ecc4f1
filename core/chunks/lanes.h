#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <utility>

#include "core/chunks/address.h"
#include "io/wait_queue.h"

namespace restante::chunks {

// Work on one address happens in the order of its arrival. A batch joins all its lanes at one instant, so
// two batches cannot wait for each other. Waiting ignores cancellation.
class Lanes : Pinned {
 public:
  class Turn : Pinned {
   public:
    Turn(Lanes& lanes, std::span<const Address> addresses);  // Borrows `addresses`.
    ~Turn();

   private:
    Lanes& lanes_;
    std::span<const Address> addresses_;
    std::uint64_t ticket_;
  };

 private:
  std::set<std::pair<Address, std::uint64_t>> tickets_;
  std::uint64_t last_ticket_ = 0;
  WaitQueue left_;
};

}  // namespace restante::chunks
