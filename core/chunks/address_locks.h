#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <utility>

#include "core/chunks/address.h"
#include "io/wait_queue.h"

namespace restante::chunks {

// Work on one address happens in the order of its arrival. A batch joins all its locks at one instant, so
// two batches cannot wait for each other. Waiting ignores cancellation.
class AddressLocks : Pinned {
 public:
  class Turn : Pinned {
   public:
    Turn(AddressLocks& locks, std::span<const Address> addresses);  // Borrows `addresses`.
    ~Turn();

   private:
    AddressLocks& locks_;
    std::span<const Address> addresses_;
    std::uint64_t ticket_;
  };

 private:
  std::set<std::pair<Address, std::uint64_t>> tickets_;
  std::uint64_t last_ticket_ = 0;
  WaitQueue left_;
};

}  // namespace restante::chunks
