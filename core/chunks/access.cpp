#include "core/chunks/access.h"

#include <algorithm>

#include "core/chunks/control_socket.h"
#include "core/chunks/store_owner.h"
#include "io/scheduler.h"

namespace restante::chunks {
namespace {

constexpr Duration lock_patience = 30s;

// A mistyped directory must not gain a store. An empty one is an empty store.
Result<void> check_for_store(Disk& disk, const std::string& root) {
  const auto entries = disk.list(root);
  TRY(tolerate(Errc::not_found, entries));
  const auto is_ours = [](const DirectoryEntry& entry) { return entry.name.starts_with("chunks"); };
  if (entries && (entries->empty() || std::ranges::any_of(*entries, is_ours))) return {};
  return fail(Errc::not_found, "there is no chunk store in " + root);
}

Result<void> reach(const Ports& ports, const std::string& root, const Options& options,
                   const std::function<Result<void>(ChunkStore&)>& if_opened,
                   const std::function<Result<void>(const Control&)>& if_served) {
  for (const Instant deadline = deadline_in(lock_patience); ports.clock.now() < deadline;) {
    const auto store = ChunkStore::open(ports.disk, root, options);
    if (store) return if_opened(**store);
    TRY(tolerate(Errc::busy, store));
    auto stream = ports.network.connect(control_socket(root), deadline);
    if (stream) return if_served(remote_control(std::move(*stream)));
    TRY(tolerate(Errc::closed, stream));
    TRY(sleep_for(ports.random.between(5ms, 50ms)));
  }
  return fail(Errc::busy, root + " is in use by another command");
}

}  // namespace

Result<void> with_control(const Ports& ports, const std::string& root, Options options, Purpose purpose,
                          const std::function<Result<void>(const Control&)>& body) {
  TRY(purpose == Purpose::add ? ports.disk.apply(DiskBatch().make_directory(root))
                              : check_for_store(ports.disk, root));
  if (purpose == Purpose::migrate) options.engine = Engine::files;
  const auto as_owner = [&](ChunkStore& store) {
    StoreOwner owner(ports, store, root, options);
    const auto run = [&] { return body(std::bind_front(&StoreOwner::execute, &owner)); };
    return purpose == Purpose::migrate ? owner.serve(run) : run();
  };
  return reach(ports, root, options, as_owner, body);
}

Result<void> serve(const Ports& ports, const std::string& root, const Options& options,
                   const peers::Options& peers,
                   const std::function<Result<void>(const std::optional<Endpoint>&)>& while_serving) {
  const bool has_peers = !peers.nodes.empty() || peers.listen || peers.name;
  if (has_peers) TRY(peers::PeerList::of(peers));
  TRY(ports.disk.apply(DiskBatch().make_directory(root)));
  if (TRY(belongs_to_mail(ports.disk, root)))
    return fail(Errc::invalid,
                root + " is a mail store, whose own server migrates it, and which has no peers");
  const auto as_owner = [&](ChunkStore& store) -> Result<void> {
    const auto node = has_peers ? TRY(peers::Node::open(ports, store, root, peers)) : nullptr;
    return StoreOwner(ports, store, root, options, node.get()).serve([&] {
      return while_serving(node ? std::optional(node->endpoint()) : std::nullopt);
    });
  };
  return reach(ports, root, options, as_owner, [&](const Control&) -> Result<void> {
    return fail(Errc::busy, "another server is running on " + root);
  });
}

}  // namespace restante::chunks
