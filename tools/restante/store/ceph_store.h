#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "core/admin/options.h"
#include "core/placement/place.h"
#include "core/placement/status.h"
#include "io/sync.h"
#include "real/machine.h"
#include "real/rados_cluster.h"

// The store on Ceph as commands and servers open it: with the system namespaces where they are, the placement
// checked, and the connection replaced when its key changes.
namespace restante::program {

// For the `system` commands, which judge the placement themselves.
Result<void> with_ceph_pools(const real::RadosOptions& options, real::Machine& machine,
                             const std::function<Result<void>(const placement::Pools&)>& body);

// For all other commands. It refuses unless the placement is known to be right.
Result<void> with_ceph_store(const real::RadosOptions& options, real::Machine& machine,
                             const std::function<Result<void>(ObjectStore&)>& body);

// For a server. Apart from the `Open` that it hands out, it is for the first loop alone.
class CephService : Pinned {
 public:
  using Open = std::function<Result<std::unique_ptr<ObjectStore>>(real::Loop&)>;
  using Serve = std::function<Result<void>(ObjectStore& first, const Open& open_further)>;

  // Calls `stop` when the placement is lost, and then fails once `serve` has returned.
  Result<void> run(const real::RadosOptions& options, real::Machine& machine,
                   const std::function<void()>& stop, const Serve& serve);

  void ask_to_reconnect();             // Does not suspend.
  admin::StoreFacts describe() const;  // During `serve`.

 private:
  std::weak_ptr<real::RadosCluster> cluster_;
  std::shared_ptr<placement::Status> placement_ = std::make_shared<placement::Status>();
  Channel<std::monostate> reconnections_{1};
};

}  // namespace restante::program
