#include "core/chunks/peers/node.h"

#include "core/chunks/peers/responder.h"
#include "core/wire/acceptor.h"
#include "io/task_group.h"

namespace restante::chunks::peers {

Node::Node(const Ports& ports, ChunkStore& store, const Options& options, PeerList peer_list,
           const SigningKey& key, const Address& shared_key)
    : self_(ports, store, options, std::move(peer_list), key, shared_key) {}

Result<std::unique_ptr<Node>> Node::open(const Ports& ports, ChunkStore& store, const std::string& root,
                                         const Options& options) {
  PeerList peer_list = TRY(PeerList::of(options));
  const Endpoint listen = options.listen.value_or(peer_list.own().endpoint);
  const Address shared_key = TRY(read_shared_key(ports.disk, options.key_file));
  const SigningKey key = TRY(SigningKey::load(ports, store.files(), root));
  TRY(store.files().load_index());
  TRY(store.make_durable());  // Others will give up chunks on the strength of these names.
  auto node = std::make_unique<Node>(ports, store, options, std::move(peer_list), key, shared_key);
  node->listener_ = TRY(ports.network.listen(listen));
  return node;
}

void Node::run() {
  TaskGroup tasks;
  for (std::size_t peer = 0; peer < self_.peer_list.members().size(); ++peer) {
    if (peer != self_.peer_list.self()) tasks.spawn([this, peer] { replicator_.keep_visiting(peer); });
  }
  tasks.spawn([this] { keep_mending(); });
  wire::accept_connections(
      *listener_, 4 * max_nodes, self_.ports.log,
      [this](std::unique_ptr<Stream> stream) { (void)respond(self_, std::move(stream)); });
  tasks.cancel_and_join();
}

// A read that failed once must not keep a sound file out of the commitment.
void Node::keep_mending() {
  while (sleep_for(self_.options.round)) {
    FileStore& files = self_.store.files();
    for (const Address& address : std::vector(files.doubts().begin(), files.doubts().end())) {
      if (files.names().contains(address) && !is_cancelled()) self_.store.mend({&address, 1});
    }
  }
}

}  // namespace restante::chunks::peers
