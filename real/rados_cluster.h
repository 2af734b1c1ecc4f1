#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "io/object_store.h"

namespace restante::real {

struct RadosOptions {
  std::string conf;
  std::string user = "admin";  // Without "client.".
  std::string index_pool = "mail-index";
  std::string data_pool = "mail-data";
  std::chrono::seconds connect_timeout = 10s;
  std::chrono::seconds operation_timeout = 30s;
};

// A librados handle and the two pools. The loops of a process share one; any thread may call.
class RadosCluster : Pinned {
 public:
  // A rados_ioctx_t. Its namespace is mutable state, so it is for one thread at a time.
  using Context = std::unique_ptr<void, void (*)(void*)>;

  // Blocks. Fails with a message for the operator if the cluster does not answer or a pool is unfit.
  static Result<std::shared_ptr<RadosCluster>> connect(const RadosOptions& options);
  ~RadosCluster();

  Result<Context> open(Pool pool, const std::string& space) const;
  void* handle() const { return handle_; }

 private:
  Result<void> configure(const RadosOptions& options);
  Result<void> find_pool(Pool pool, const std::string& name);

  void* handle_ = nullptr;
  std::array<std::int64_t, 2> pool_ids_{};
};

}  // namespace restante::real
