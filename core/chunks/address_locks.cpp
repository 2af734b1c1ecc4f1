#include "core/chunks/address_locks.h"

namespace restante::chunks {

AddressLocks::Turn::Turn(AddressLocks& locks, std::span<const Address> addresses)
    : locks_(locks), addresses_(addresses), ticket_(++locks.last_ticket_) {
  for (const Address& address : addresses_) locks_.tickets_.emplace(address, ticket_);
  for (const Address& address : addresses_) {
    while (locks_.tickets_.lower_bound({address, 0})->second != ticket_) locks_.left_.wait_shielded();
  }
}

AddressLocks::Turn::~Turn() {
  for (const Address& address : addresses_) locks_.tickets_.erase({address, ticket_});
  locks_.left_.wake_all();
}

}  // namespace restante::chunks
