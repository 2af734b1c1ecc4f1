#include "core/chunks/lanes.h"

namespace restante::chunks {

Lanes::Turn::Turn(Lanes& lanes, std::span<const Address> addresses)
    : lanes_(lanes), addresses_(addresses), ticket_(++lanes.last_ticket_) {
  for (const Address& address : addresses_) lanes_.tickets_.emplace(address, ticket_);
  for (const Address& address : addresses_) {
    while (lanes_.tickets_.lower_bound({address, 0})->second != ticket_) lanes_.left_.wait_shielded();
  }
}

Lanes::Turn::~Turn() {
  for (const Address& address : addresses_) lanes_.tickets_.erase({address, ticket_});
  lanes_.left_.wake_all();
}

}  // namespace restante::chunks
