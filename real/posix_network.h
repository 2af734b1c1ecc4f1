#pragma once

#include <map>
#include <string>

#include "io/network.h"
#include "real/loop.h"

namespace restante::real {

class PosixNetwork final : public Network {
 public:
  explicit PosixNetwork(Loop& loop) : loop_(loop) {}

  Result<std::unique_ptr<Listener>> listen(const Endpoint& endpoint) override;
  Result<std::unique_ptr<Stream>> connect(const Endpoint& endpoint, Instant deadline) override;

  // From now on, listening where `first` listens joins its socket, and the two loops take turns at
  // accepting. SO_REUSEPORT would let a second server in as well. Call it before this loop runs.
  Result<void> share_listeners_of(const PosixNetwork& first);

 private:
  class PosixListener;

  Loop& loop_;
  std::map<std::string, int> listening_;      // By Endpoint::text().
  std::map<std::string, Descriptor> shared_;  // Likewise.
};

}  // namespace restante::real
