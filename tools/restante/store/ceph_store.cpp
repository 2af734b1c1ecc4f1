#include "tools/restante/store/ceph_store.h"

#include "core/placement/placed_store.h"
#include "real/rados_reconnect.h"
#include "real/rados_store.h"

namespace restante::program {
namespace {

using Cluster = std::shared_ptr<real::RadosCluster>;

Result<placement::Pools> open_pools(real::Loop& loop, const Cluster& cluster) {
  placement::Pools pools;
  pools.main = TRY(real::open_rados_store(loop, cluster));
  pools.index_pool = {cluster->fsid(), cluster->index_pool(), cluster->options().index_pool};
  pools.exists = [cluster](const placement::PoolIdentity& pool) {
    return pool.cluster != cluster->fsid() || offload([&] { return cluster->has_pool(pool.id); });
  };
  if (!cluster->system_pool()) return pools;
  pools.system = TRY(real::open_rados_system_pool(loop, cluster));
  pools.system_pool = {cluster->fsid(), *cluster->system_pool(), cluster->options().system_pool};
  return pools;
}

Result<void> with_cluster(const real::RadosOptions& options, Log& log, Channel<std::monostate>& reconnections,
                          const std::function<Result<void>(const Cluster&)>& body) {
  const Cluster cluster = TRY(real::RadosCluster::connect(options));
  return with_tasks([&](TaskGroup& tasks) {
    tasks.spawn([&] { real::keep_connected(*cluster, reconnections, log); });
    return body(cluster);
  });
}

}  // namespace

Result<void> with_ceph_pools(const real::RadosOptions& options, real::Machine& machine,
                             const std::function<Result<void>(const placement::Pools&)>& body) {
  Channel<std::monostate> unused(1);
  return with_cluster(options, machine.ports().log, unused, [&](const Cluster& cluster) -> Result<void> {
    return body(TRY(open_pools(machine.loop(), cluster)));
  });
}

Result<void> with_ceph_store(const real::RadosOptions& options, real::Machine& machine,
                             const std::function<Result<void>(ObjectStore&)>& body) {
  return with_ceph_pools(options, machine, [&](const placement::Pools& pools) -> Result<void> {
    placement::PlacedStore store(pools, std::make_shared<placement::Status>());
    TRY(store.check());
    return body(store);
  });
}

Result<void> CephService::run(const real::RadosOptions& options, real::Machine& machine,
                              const std::function<void()>& stop, const Serve& serve) {
  Log& log = machine.ports().log;
  return with_cluster(options, log, reconnections_, [&](const Cluster& cluster) -> Result<void> {
    cluster_ = cluster;
    placement::PlacedStore store(TRY(open_pools(machine.loop(), cluster)), placement_);
    const Open open = [&](real::Loop& loop) -> Result<std::unique_ptr<ObjectStore>> {
      return std::make_unique<placement::PlacedStore>(TRY(open_pools(loop, cluster)), placement_);
    };
    return store.while_placed(log, stop, [&] { return serve(store, open); });
  });
}

admin::StoreFacts CephService::describe() const {
  const Cluster cluster = cluster_.lock();
  const auto free_bytes = offload([&] { return cluster->connection()->free_bytes(); });
  return {.kind = "Ceph cluster " + cluster->fsid(),
          .free_bytes = free_bytes,
          .placement = std::string(placement_->text())};
}

void CephService::ask_to_reconnect() { (void)reconnections_.send({}, deadline_in(0s)); }

}  // namespace restante::program
