#include "real/rados_store.h"

#include "tests/support/ceph.h"
#include "tests/support/run_real.h"

namespace restante::real {
namespace {

TEST(RadosStore, KeepsItsLocksAndEndsItsWatchesAcrossAReconnection) {
  run_real([](Machine& machine) -> Result<void> {
    const auto cluster = TRY(RadosCluster::connect(TRY(test_cluster_options())));
    const auto store = TRY(open_rados_store(machine.loop(), cluster));
    const ObjectId object{Pool::index, "reconnection", std::to_string(machine.ports().random.next())};
    const auto lock = [&](LockOp::Action action, const char* holder) {
      return store->lock({.object = object, .action = action, .holder = holder, .lifetime = 10min});
    };
    TRY(lock(LockOp::Action::take, "first"));
    std::unique_ptr<Watch> watch = TRY(store->watch(object));
    const std::weak_ptr<RadosConnection> old = cluster->connection();

    TRY(cluster->reconnect());
    EXPECT_FAILS(Errc::closed, watch->next(deadline_in(30s)));
    watch = TRY(store->watch(object));
    TRY(store->notify(object));
    EXPECT_OK(watch->next(deadline_in(30s)));
    watch.reset();

    EXPECT_FAILS(Errc::not_found, lock(LockOp::Action::renew, "second"));
    EXPECT_OK(lock(LockOp::Action::renew, "first"));
    EXPECT_FAILS(Errc::busy, lock(LockOp::Action::take, "second"));
    TRY(cluster->reconnect());
    EXPECT_OK(lock(LockOp::Action::release, "first"));
    EXPECT_OK(lock(LockOp::Action::take, "second"));

    TRY(store->write_one({.object = object, .remove = true}));
    for (const Instant deadline = deadline_in(30s); !old.expired() && deadline_in(0s) < deadline;) {
      TRY(sleep_for(10ms));
      cluster->close_unused_connections();
    }
    EXPECT_TRUE(old.expired());
    return {};
  });
}

}  // namespace
}  // namespace restante::real
