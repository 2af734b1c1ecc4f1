#pragma once

#include <variant>

#include "io/log.h"
#include "io/sync.h"
#include "real/rados_cluster.h"

namespace restante::real {

// Until it is cancelled, reconnects the cluster when its key has changed, when it is blocklisted, and when
// `requests` has one. After a failure the old connection stays, and it tries again while the reason lasts.
void keep_connected(RadosCluster& cluster, Channel<std::monostate>& requests, Log& log);

}  // namespace restante::real
