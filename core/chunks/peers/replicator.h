#pragma once

#include <span>

#include "core/chunks/peers/peer_session.h"

namespace restante::chunks::peers {

// Gets this node the chunks of its groups, and sound copies of those that have rotted here.
class Replicator : Pinned {
 public:
  explicit Replicator(NodeState& self) : self_(self) {}

  // Visits and audits one peer every round, until the fiber is cancelled.
  void keep_visiting(std::size_t peer);
  // Asks one peer after the other, until the chunk is held again.
  void repair(const Address& address);

 private:
  // What a peer's offers and our needs were when we last had nothing left to fetch from it.
  using Stamps = std::pair<std::uint64_t, std::uint64_t>;

  Result<void> session(std::size_t peer, std::optional<Stamps>& in_step);
  // Returns whether all are held now.
  Result<bool> fetch(PeerSession& session, std::span<const Address> wanted, std::uint64_t headroom);

  NodeState& self_;
  Mutex fetching_;  // Or each chunk would come from every peer that offers it.
};

}  // namespace restante::chunks::peers
