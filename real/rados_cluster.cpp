#include "real/rados_cluster.h"

#include <fmt/format.h>
#include <rados/librados.h>

#include <sstream>

#include "real/posix.h"

namespace restante::real {
namespace {

Result<std::int64_t> find_pool(const RadosConnection& connection, const std::string& name) {
  const std::int64_t id = rados_pool_lookup(connection.handle(), name.c_str());
  if (id == -ENOENT) return fail(Errc::invalid, fmt::format("the Ceph cluster has no pool '{}'", name));
  if (id < 0) return system_failure("pool " + name, static_cast<int>(-id));
  return id;
}

// Only the monitors tell: to librados, an erasure-coded pool that allows overwrites looks like a replicated
// one.
Result<bool> is_erasure_coded(const RadosConnection& connection, const std::string& name) {
  const std::string request =
      fmt::format(R"({{"prefix": "osd pool get", "pool": {:?}, "var": "all", "format": "json"}})", name);
  return TRY(connection.ask_monitors(request)).contains(R"("erasure_code_profile":)");
}

Result<std::int64_t> find_replicated_pool(const RadosConnection& connection, std::string_view role,
                                          const std::string& name) {
  const std::int64_t id = TRY(find_pool(connection, name));
  if (!TRY(is_erasure_coded(connection, name))) return id;
  return fail(Errc::invalid,
              fmt::format("the {} pool '{}' is erasure coded, and must be replicated", role, name));
}

// The monitors let in a key that has no rights to the pools. One placement group that is down says nothing of
// the key, so it does not hold up a connection that `is_needed`.
Result<void> try_rights(const RadosConnection& connection, std::int64_t pool, bool is_needed) {
  const RadosConnection::Context context = TRY(connection.open(pool, "~probe"));
  rados_set_pool_full_try(context.get());
  int status = rados_stat(context.get(), "probe", nullptr, nullptr);
  if (status == -ENOENT) status = rados_remove(context.get(), "probe");  // Nothing ever creates it.
  if (status >= 0 || status == -ENOENT || (status == -ETIMEDOUT && is_needed)) return {};
  return system_failure(fmt::format("cannot use the pool with id {}", pool), -status);
}

}  // namespace

Result<std::shared_ptr<RadosCluster>> RadosCluster::connect(const RadosOptions& options) {
  auto cluster = std::make_shared<RadosCluster>();
  cluster->options_ = options;
  cluster->connection_ = TRY(RadosConnection::connect(options));
  cluster->fsid_ = TRY(cluster->connection_->fsid());
  TRY(cluster->find_pools());
  return cluster;
}

Result<void> RadosCluster::find_pools() {
  index_pool_ = TRY(find_replicated_pool(*connection_, "index", options_.index_pool));
  data_pool_ = TRY(find_pool(*connection_, options_.data_pool));
  if (options_.system_pool.empty()) return {};
  system_pool_ = TRY(find_replicated_pool(*connection_, "system", options_.system_pool));
  if (system_pool_ == index_pool_) return fail(Errc::invalid, "the system pool must not be the index pool");
  return {};
}

std::shared_ptr<RadosConnection> RadosCluster::connection() const {
  const std::scoped_lock lock(mutex_);
  return connection_;
}

// Ceph flags a pool as full when it passes its quota, and when one of its OSDs passes the full ratio.
void RadosCluster::look_for_full_pools() {
  const std::unique_lock looking(looking_, std::try_to_lock);
  const auto now = std::chrono::steady_clock::now();
  if (!looking || now < next_look_) return;
  next_look_ = now + 1s;
  const Result<std::string> pools =
      connection()->ask_monitors(R"({"prefix": "osd pool ls", "detail": "detail"})");
  std::set<std::int64_t> full;
  std::istringstream lines(pools.value_or(""));
  for (std::string line; std::getline(lines, line);) {
    std::string word;
    std::int64_t id = 0;
    std::istringstream words(line);
    words >> word >> id;
    while (words >> word && word != "flags") {
    }
    if (words >> word && (',' + word + ',').contains(",full,")) full.insert(id);
  }
  const std::scoped_lock lock(mutex_);
  full_pools_ = std::move(full);
}

bool RadosCluster::was_full(std::int64_t pool) const {
  const std::scoped_lock lock(mutex_);
  return full_pools_.contains(pool);
}

bool RadosCluster::has_pool(std::int64_t pool) const {
  char no_room = 0;
  return rados_pool_reverse_lookup(connection()->handle(), pool, &no_room, 1) != -ENOENT;
}

Result<void> RadosCluster::reconnect() {
  std::shared_ptr<RadosConnection> connection = TRY(RadosConnection::connect(options_));
  if (TRY(connection->fsid()) != fsid_)
    return fail(Errc::invalid, options_.conf + " now names another cluster");
  const bool is_needed = this->connection()->is_blocklisted();
  for (const std::int64_t pool : {index_pool_, data_pool_}) TRY(try_rights(*connection, pool, is_needed));
  if (system_pool_) TRY(try_rights(*connection, *system_pool_, is_needed));

  has_reconnected_ = true;
  {
    const std::scoped_lock lock(mutex_);
    connection.swap(connection_);
    replaced_.push_back(connection);
  }
  connection->note_replacement();
  return {};
}

void RadosCluster::close_unused_connections() {
  std::vector<std::shared_ptr<RadosConnection>> unused;  // Ends after the lock.
  const std::scoped_lock lock(mutex_);
  for (std::shared_ptr<RadosConnection>& connection : replaced_) {
    if (connection.use_count() == 1) unused.push_back(std::move(connection));
  }
  std::erase(replaced_, nullptr);
}

}  // namespace restante::real
