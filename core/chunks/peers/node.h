#pragma once

#include <memory>

#include "core/chunks/peers/gates.h"
#include "core/chunks/peers/replicator.h"

namespace restante::chunks::peers {

// A chunk store among its peers.
class Node : Pinned {
 public:
  // It listens once this returns.
  static Result<std::unique_ptr<Node>> open(const Ports& ports, ChunkStore& store, const std::string& root,
                                            const Options& options);
  Node(const Ports& ports, ChunkStore& store, const Options& options, Roster roster, const SigningKey& key,
       const Address& shared_key);

  // Answers and visits the others until the fiber is cancelled.
  void run();

  const Endpoint& endpoint() const { return listener_->endpoint(); }
  Witnesses& gates() { return gates_; }
  void repair(const Address& address) { replicator_.repair(address); }
  std::vector<Standing> standings() const { return self_.ledger.standings(); }

 private:
  void keep_mending();

  Self self_;
  Gates gates_{self_};
  Replicator replicator_{self_};
  std::unique_ptr<Listener> listener_;
};

}  // namespace restante::chunks::peers
