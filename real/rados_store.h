#pragma once

#include <memory>

#include "io/object_store.h"
#include "real/loop.h"
#include "real/rados_cluster.h"

namespace restante::real {

// One loop's ObjectStore on a Ceph cluster. Reads, writes and watches are asynchronous; locks and listing,
// which librados offers only as blocking calls, go through the worker pool.
Result<std::unique_ptr<ObjectStore>> open_rados_store(Loop& loop, std::shared_ptr<RadosCluster> cluster);
// The same with the system pool, which the cluster must have, as Pool::index.
Result<std::unique_ptr<ObjectStore>> open_rados_system_pool(Loop& loop,
                                                            std::shared_ptr<RadosCluster> cluster);

}  // namespace restante::real
