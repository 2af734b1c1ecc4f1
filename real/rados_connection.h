#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/port.h"
#include "io/result.h"

namespace restante::real {

struct RadosOptions;

// One librados handle. It reads its key once, so a new key takes a new connection. Any thread may call.
class RadosConnection : Pinned {
 public:
  // A rados_ioctx_t, which must not outlive its connection. Its namespace is mutable state, so it is for one
  // thread at a time.
  using Context = std::unique_ptr<void, void (*)(void*)>;

  // Both block.
  static Result<std::shared_ptr<RadosConnection>> connect(const RadosOptions& options);
  ~RadosConnection();

  void* handle() const { return handle_; }
  Result<std::string> fsid() const;
  // Of all OSDs, before replication. None if the cluster does not tell, as without a manager. Blocks.
  std::optional<std::uint64_t> free_bytes() const;

  // The answer of the monitors to a command in JSON. Blocks.
  Result<std::string> ask_monitors(const std::string& command) const;
  Result<Context> open(std::int64_t pool, const std::string& space) const;

  // Whether the configuration, the keyring or the key file differs from what was read. Blocks.
  bool have_files_changed() const;

  void note_blocklisting() { is_blocklisted_ = true; }
  bool is_blocklisted() const { return is_blocklisted_; }

  // Calls `listener`, unless it has expired, once another connection has taken this one's place.
  void when_replaced(const std::shared_ptr<std::function<void()>>& listener);
  void note_replacement();

 private:
  Result<void> configure(const RadosOptions& options);
  void remember_file(const std::string& path);

  void* handle_ = nullptr;
  std::vector<std::pair<std::string, std::size_t>> files_;  // Each path, with a hash of its bytes.
  std::atomic<bool> is_blocklisted_ = false;
  std::mutex mutex_;
  bool is_replaced_ = false;
  std::vector<std::weak_ptr<std::function<void()>>> listeners_;
};

}  // namespace restante::real
