#include "core/embedded/access.h"

#include "core/embedded/embedded_store.h"
#include "core/embedded/socket_client.h"
#include "core/embedded/socket_server.h"
#include "io/task_group.h"

namespace restante::embedded {
namespace {

using Body = std::function<Result<void>(ObjectStore&)>;

constexpr Duration lock_patience = 30s;

Result<void> run_as_owner(const Ports& ports, EmbeddedStore& store, Listener* socket, const Body& body) {
  Result<void> result;
  TaskGroup tidying;
  TaskGroup answering;
  TaskGroup working;
  tidying.spawn([&] { store.keep_tidy(); });
  if (socket != nullptr) answering.spawn([&] { store.keep_converting(); });
  if (socket != nullptr) {
    answering.spawn([&] { serve_socket(ports, *socket, store); });
    answering.spawn([&] { store.keep_chunks(); });
  }
  answering.spawn([&] {
    if (store.wait_for_failure()) working.cancel();
  });
  working.spawn([&] { result = body(store); });

  working.join();
  answering.cancel_and_join();
  // Whatever `body` promised is durable, so a failure from here on is no failure of its work.
  if (store.failure()) result = fail(Errc::io, store.failure()->message);
  tidying.cancel_and_join();
  return result;
}

Result<void> find_directory(Disk& disk, const std::string& directory, Role role) {
  if (role != Role::command) return disk.apply(DiskBatch().make_directory(directory));
  const auto marker = disk.read_one({.path = directory + "/chunks.layout"});
  if (failed_with(marker, Errc::not_found)) return fail(Errc::not_found, "there is no store in " + directory);
  TRY(marker);
  return {};
}

}  // namespace

Result<void> with_store(const Ports& ports, const Options& options, Role role, const Body& body) {
  TRY(find_directory(ports.disk, options.directory, role));
  const Endpoint socket{.path = options.directory + "/socket"};
  const Instant deadline = deadline_in(lock_patience);
  for (;;) {
    const auto store = EmbeddedStore::open(ports, options);
    TRY(tolerate(Errc::busy, store));
    if (store) {
      const auto listener = role == Role::server ? TRY(ports.network.listen(socket)) : nullptr;
      return run_as_owner(ports, **store, listener.get(), body);
    }

    const auto remote = connect_to_store(ports.network, socket);
    TRY(tolerate(Errc::closed, remote));
    if (remote && role != Role::server) return body(**remote);
    if (remote) return fail(Errc::busy, "another server is running on " + options.directory);
    if (ports.clock.now() > deadline) {
      return fail(Errc::busy, options.directory + " is in use by another command");
    }
    TRY(sleep_for(ports.random.between(5ms, 50ms)));
  }
}

}  // namespace restante::embedded
