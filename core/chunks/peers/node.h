#pragma once

#include <memory>

#include "core/chunks/peers/replicator.h"
#include "core/chunks/peers/shed_checks.h"

namespace restante::chunks::peers {

// A chunk store among its peers.
class Node : Pinned {
 public:
  // It listens once this returns.
  static Result<std::unique_ptr<Node>> open(const Ports& ports, ChunkStore& store, const std::string& root,
                                            const Options& options);
  Node(const Ports& ports, ChunkStore& store, const Options& options, PeerList peer_list,
       const SigningKey& key, const Address& shared_key);

  // Answers and visits the others until the fiber is cancelled.
  void run();

  const Endpoint& endpoint() const { return listener_->endpoint(); }
  Witnesses& shed_checks() { return shed_checks_; }
  void repair(const Address& address) { replicator_.repair(address); }
  std::vector<PeerStatus> statuses() const { return self_.reputation.statuses(); }

 private:
  void keep_mending();

  NodeState self_;
  ShedChecks shed_checks_{self_};
  Replicator replicator_{self_};
  std::unique_ptr<Listener> listener_;
};

}  // namespace restante::chunks::peers
