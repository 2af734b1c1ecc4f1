#pragma once

#include "core/chunks/peers/peer_session.h"
#include "core/chunks/witnesses.h"

namespace restante::chunks::peers {

// A node gives up a chunk only if, in this order,
//
//   1 it is not in the chunk's close group,
//   2 its neighbours have received a commitment that no longer names the chunk, and
//   3 all but one of that group, by its configured size, are witnesses and have just proved that they hold
//   it.
//
// Nodes that count each other agree on every group, so no witness can be shedding the same chunk.
class ShedChecks final : public Witnesses {
 public:
  explicit ShedChecks(NodeState& self) : self_(self) {}

  Nearness nearness_to(const Address& address) const override;
  unsigned wave() const override;
  void set_room_aside(std::uint64_t bytes) override { self_.room_set_aside = bytes; }
  Result<void> narrow(std::span<const Address> left) override;
  Result<Instant> clear(std::span<const Address> left) override;

 private:
  struct Proofs {
    std::optional<std::uint64_t> loss_stamp;  // Of a peer that has been heard to the end.
    std::vector<bool> proved;                 // For each chunk that is left.
    Result<void> delivery;
  };

  Result<void> hear(std::size_t peer, const OwnCommitment& own, std::span<const Address> left,
                    Proofs& proofs);
  Result<void> confirm(std::size_t peer, const OwnCommitment& own, Proofs& proofs);
  bool is_neighbour(std::size_t peer) const {
    return self_.peer_list.is_in_group(peer, self_.peer_list.own().id);
  }
  Result<void> weigh(std::span<const Address> left, std::span<const Proofs> all_proofs) const;

  NodeState& self_;
};

}  // namespace restante::chunks::peers
