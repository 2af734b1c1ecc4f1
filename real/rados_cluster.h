#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "io/object_store.h"
#include "real/rados_connection.h"
#include "real/worker_pool.h"

namespace restante::real {

struct RadosOptions {
  std::string conf;
  std::string user = "admin";  // Without "client.".
  std::string index_pool = "mail-index";
  std::string data_pool = "mail-data";
  std::string system_pool;  // Empty for none.
  std::chrono::seconds connect_timeout = 10s;
  std::chrono::seconds operation_timeout = 30s;
};

// A Ceph cluster, its pools by id, and the current connection to it. The loops of a process share one; any
// thread may call.
class RadosCluster : Pinned {
 public:
  // Blocks. Fails with a message for the operator if the cluster does not answer or a pool is unfit.
  static Result<std::shared_ptr<RadosCluster>> connect(const RadosOptions& options);

  const RadosOptions& options() const { return options_; }
  const std::string& fsid() const { return fsid_; }
  std::int64_t index_pool() const { return index_pool_; }
  std::int64_t data_pool() const { return data_pool_; }
  std::optional<std::int64_t> system_pool() const { return system_pool_; }

  std::shared_ptr<RadosConnection> connection() const;
  bool has_reconnected() const { return has_reconnected_; }

  bool has_pool(std::int64_t pool) const;  // Blocks.

  // Asks the monitors, unless that was done within the last second. Blocks.
  void look_for_full_pools();
  bool was_full(std::int64_t pool) const;  // At the last look.

  // Connects with the files as they are now. If that reaches the same cluster and may use every pool, new
  // operations go there, while those under way end where they began. Otherwise nothing changes. Blocks.
  Result<void> reconnect();
  // Shuts down the replaced connections that nothing uses any more, which spares the loops that wait. Blocks.
  void close_unused_connections();

  // A new connection ends every watch at once, and logins must not queue behind that.
  WorkerPool& unwatchers() { return unwatchers_; }

 private:
  Result<void> find_pools();

  RadosOptions options_;
  std::string fsid_;
  std::int64_t index_pool_ = 0;
  std::int64_t data_pool_ = 0;
  std::optional<std::int64_t> system_pool_;
  std::atomic<bool> has_reconnected_ = false;
  mutable std::mutex mutex_;
  std::shared_ptr<RadosConnection> connection_;
  std::vector<std::shared_ptr<RadosConnection>> replaced_;
  std::set<std::int64_t> full_pools_;
  std::mutex looking_;
  std::chrono::steady_clock::time_point next_look_;
  WorkerPool unwatchers_{2};
};

}  // namespace restante::real
