#include "real/rados_cluster.h"

#include <fmt/core.h>
#include <rados/librados.h>

#include "real/posix.h"

namespace restante::real {

Result<std::shared_ptr<RadosCluster>> RadosCluster::connect(const RadosOptions& options) {
  auto cluster = std::make_shared<RadosCluster>();
  TRY(cluster->configure(options));
  if (const int status = rados_connect(cluster->handle_); status < 0) {
    const std::string what =
        fmt::format("cannot reach the Ceph cluster of {} as client.{}", options.conf, options.user);
    return fail(Errc::unavailable, system_failure(what, -status).error().message);
  }
  TRY(cluster->find_pool(Pool::index, options.index_pool));
  TRY(cluster->find_pool(Pool::data, options.data_pool));

  int erasure_coded = 0;
  rados_ioctx_pool_requires_alignment2(TRY(cluster->open(Pool::index, "")).get(), &erasure_coded);
  if (erasure_coded != 0) {
    return fail(Errc::invalid, fmt::format("the index pool '{}' is erasure coded, and must be replicated",
                                           options.index_pool));
  }
  return cluster;
}

RadosCluster::~RadosCluster() {
  if (handle_ != nullptr) rados_shutdown(handle_);
}

Result<void> RadosCluster::configure(const RadosOptions& options) {
  if (const int status = rados_create(&handle_, options.user.c_str()); status < 0)
    return system_failure("librados", -status);
  if (const int status = rados_conf_read_file(handle_, options.conf.c_str()); status < 0) {
    return fail(
        Errc::invalid,
        system_failure("cannot read the Ceph configuration " + options.conf, -status).error().message);
  }
  const std::string connect_seconds = std::to_string(options.connect_timeout.count());
  const KeyValues settings = {
      {"client_mount_timeout", connect_seconds},
      {"rados_mon_op_timeout", connect_seconds},
      {"rados_osd_op_timeout", std::to_string(options.operation_timeout.count())},
      // At these limits librados would block the submitting loop. Our sessions bound what is in flight.
      {"objecter_inflight_ops", "0"},
      {"objecter_inflight_op_bytes", "0"},
  };
  for (const auto& [name, value] : settings) {
    if (const int status = rados_conf_set(handle_, name.c_str(), value.c_str()); status < 0)
      return system_failure(name, -status);
  }
  return {};
}

Result<void> RadosCluster::find_pool(Pool pool, const std::string& name) {
  const std::int64_t id = rados_pool_lookup(handle_, name.c_str());
  if (id == -ENOENT) return fail(Errc::invalid, fmt::format("the Ceph cluster has no pool '{}'", name));
  if (id < 0) return system_failure("pool " + name, static_cast<int>(-id));
  pool_ids_.at(std::to_underlying(pool)) = id;
  return {};
}

Result<RadosCluster::Context> RadosCluster::open(Pool pool, const std::string& space) const {
  rados_ioctx_t context = nullptr;
  const int status = rados_ioctx_create2(handle_, pool_ids_.at(std::to_underlying(pool)), &context);
  if (status < 0) return system_failure("cannot open a pool", -status);
  // A full pool then refuses new data at once. Otherwise it would hold every write, removals included.
  rados_set_pool_full_try(context);
  rados_ioctx_set_namespace(context, space.c_str());
  return Context(context, rados_ioctx_destroy);
}

}  // namespace restante::real
