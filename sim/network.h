#pragma once

#include "io/network.h"

namespace restante::sim {

class Process;

// TCP and Unix sockets between simulated hosts, whose names are their addresses. What it may do:
//  - Split a stream at any byte, delay each piece, and give a connection a tiny buffer.
//  - With FaultOdds::network_stall, hold a piece, and all behind it, for seconds.
//  - Hold all that goes one way during a Host::Partition.
//  - With FaultOdds::connection_reset, reset a TCP connection and drop what is on the way, both ways.
class SimNetwork final : public Network {
 public:
  explicit SimNetwork(Process& process) : process_(process) {}

  Result<std::unique_ptr<Listener>> listen(const Endpoint& endpoint) override;
  Result<std::unique_ptr<Stream>> connect(const Endpoint& endpoint, Instant deadline) override;

 private:
  Process& process_;
};

}  // namespace restante::sim
