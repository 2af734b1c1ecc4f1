#pragma once

#include <cstdint>
#include <span>

#include "core/chunks/address.h"
#include "io/clock.h"
#include "io/result.h"

namespace restante::chunks {

// What a migration that does not fit its disk needs of other nodes.
class Witnesses : public Port {
 public:
  // None of these three suspends. A node keeps first the chunks whose nearness sorts first.
  struct Nearness {
    auto operator<=>(const Nearness&) const = default;
    bool is_outside_group = false;
    Address distance;
  };
  virtual Nearness nearness_to(const Address& address) const = 0;
  virtual unsigned wave() const = 0;
  // Room that chunks from other nodes must leave, for those that this one has yet to copy and may not shed.
  virtual void set_room_aside(std::uint64_t bytes) = 0;

  // From now on the node commits only to its files, though it serves all that it has. Fails, saying why,
  // if these chunks could not be shed whatever the peers say.
  virtual Result<void> narrow(std::span<const Address> left) = 0;

  // Asks every check anew. Returns until when the chunks may go, or says what stands in the way.
  virtual Result<Instant> clear(std::span<const Address> left) = 0;
};

}  // namespace restante::chunks
