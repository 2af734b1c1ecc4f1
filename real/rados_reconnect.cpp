#include "real/rados_reconnect.h"

#include "io/scheduler.h"

namespace restante::real {
namespace {

constexpr Duration look_interval = 1s;
constexpr Duration longest_retry = 16s;

// Empty for none.
std::string_view reason_to_replace(const RadosConnection& connection) {
  if (connection.have_files_changed()) return "files_changed";
  return connection.is_blocklisted() ? "blocklisted" : "";
}

}  // namespace

void keep_connected(RadosCluster& cluster, Channel<std::monostate>& requests, Log& log) {
  for (Duration pause = look_interval; !is_cancelled();) {
    const auto requested = requests.receive(deadline_in(pause));
    if (failed_with(requested, Errc::cancelled)) return;
    const std::string_view reason = offload([&] {
      cluster.close_unused_connections();
      return requested ? "requested" : reason_to_replace(*cluster.connection());
    });
    const Duration waited = std::exchange(pause, look_interval);
    if (reason.empty()) continue;
    if (const Result<void> done = offload([&] { return cluster.reconnect(); })) {
      log.info("ceph_reconnected", {{"reason", reason}});
    } else {
      log.warn("ceph_connection_kept", {{"reason", reason}, {"error", done.error().message}});
      pause = std::min(2 * waited, longest_retry);
    }
  }
}

}  // namespace restante::real
