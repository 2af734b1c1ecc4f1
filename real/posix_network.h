#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "io/network.h"
#include "io/sync.h"
#include "real/loop.h"

namespace restante::real {

class PosixNetwork final : public Network {
 public:
  explicit PosixNetwork(Loop& loop) : loop_(loop) {}

  // Both take all the addresses of a host name. Errc::unavailable if this machine has none of them yet, or
  // can reach none.
  Result<std::unique_ptr<Listener>> listen(const Endpoint& endpoint) override;
  Result<std::unique_ptr<Stream>> connect(const Endpoint& endpoint, Instant deadline) override;

  // Only its owner may use a Unix socket, whatever the umask. Its group may too, if this came before
  // listen().
  void open_to_group(const Endpoint& endpoint) { open_to_group_.insert(endpoint.text()); }

  // From now on, listening where `first` listens joins its socket, and the two loops take turns at
  // accepting. SO_REUSEPORT would let a second server in as well. Call it before this loop runs.
  Result<void> share_listeners_of(const PosixNetwork& first);

 private:
  class PosixListener;

  Loop& loop_;
  Mutex resolving_;
  std::map<std::string, std::vector<int>> listening_;      // By Endpoint::text().
  std::map<std::string, std::vector<Descriptor>> shared_;  // Likewise.
  std::set<std::string> open_to_group_;                    // Likewise.
};

}  // namespace restante::real
