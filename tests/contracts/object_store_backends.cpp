#include <thread>

#include "core/embedded/access.h"
#include "io/sync.h"
#include "real/queued_store.h"
#include "real/rados_store.h"
#include "tests/contracts/object_store_contract.h"
#include "tests/support/ceph.h"
#include "tests/support/run_real.h"
#include "tests/support/simulate.h"
#include "tests/support/temp_directory.h"

namespace restante {
namespace {

using Body = StoreBackend::Body;

Result<std::unique_ptr<ObjectStore>> open_librados(real::Loop& loop) {
  const real::RadosOptions options = TRY(test_cluster_options());
  return real::open_rados_store(loop, TRY(real::RadosCluster::connect(options)));
}

// Runs `body` on a second loop, which reaches the `store` of the calling one through a queue.
void through_queue(real::Loop& owner, ObjectStore& store, const Body& body) {
  real::Machine second(owner.pool());
  TaskGroup calls;
  Event finished;
  real::QueuedStore queued(second.loop(), {.loop = owner, .tasks = calls, .store = store});
  const std::jthread thread([&] {
    run_real(second, [&](real::Machine&) { return body(queued); });
    owner.post([&] { finished.set(); });
  });
  finished.wait_shielded();
  calls.join();
}

void on_simulated_rados(const Body& body) {
  simulate([&](sim::Process& self) { return body(self.rados()); });
}

Result<void> on_embedded(const Ports& ports, const embedded::Options& options, const Body& body) {
  return with_store(ports, options, embedded::Role::server, body);
}

// With limits so low that every payload gets its file at once, or is moved to it between two calls.
void on_simulated_embedded(const Body& body) {
  simulate([&](sim::Process& self) {
    return on_embedded(self.ports(), {.directory = "/mail", .inline_bytes = 8, .tidy_delay = 0s}, body);
  });
}

void on_real_embedded(const Body& body) {
  const TempDirectory directory;
  run_real([&](real::Machine& machine) {
    return on_embedded(machine.ports(), {.directory = directory.path()}, body);
  });
}

void on_embedded_socket(const Body& body) {
  const TempDirectory directory;
  const embedded::Options options{.directory = directory.path()};
  run_real([&](real::Machine& machine) {
    return on_embedded(machine.ports(), options, [&](ObjectStore&) {
      return with_store(machine.ports(), options, embedded::Role::command, body);
    });
  });
}

void on_librados(const Body& body) {
  run_real([&](real::Machine& machine) -> Result<void> {
    const auto store = TRY(open_librados(machine.loop()));
    return body(*store);
  });
}

void on_queued_librados(const Body& body) {
  run_real([&](real::Machine& machine) -> Result<void> {
    const auto store = TRY(open_librados(machine.loop()));
    through_queue(machine.loop(), *store, body);
    return {};
  });
}

INSTANTIATE_TEST_SUITE_P(Stores, ObjectStoreContract,
                         ::testing::Values(StoreBackend{"SimulatedRados", on_simulated_rados},
                                           StoreBackend{"SimulatedEmbedded", on_simulated_embedded},
                                           StoreBackend{"Embedded", on_real_embedded},
                                           StoreBackend{"EmbeddedSocket", on_embedded_socket},
                                           StoreBackend{"Librados", on_librados},
                                           StoreBackend{"QueuedLibrados", on_queued_librados}),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace restante
