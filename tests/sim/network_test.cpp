#include <set>

#include "io/stream_reader.h"
#include "tests/sim/hosts.h"

namespace restante::sim {
namespace {

TEST(SimNetwork, FaultsCutAStreamShortButNeverChangeIt) {
  std::set<bool> whole;
  simulate_seeds(40, [&](Process& self) -> Result<void> {
    self.world().odds() = {.connection_reset = 20, .network_stall = 3};
    const std::string sent = self.ports().random.bytes(10'000);
    const auto listener = TRY(self.ports().network.listen({.host = "0.0.0.0", .port = 24}));
    self.world().add_host("client").start("sender", [&](Process& sender) -> Result<void> {
      const auto stream = TRY(sender.ports().network.connect({.host = "director", .port = 24}, never));
      for (std::size_t at = 0; at < sent.size(); at += 1000) TRY(stream->write(sent.substr(at, 1000), never));
      return {};
    });
    const auto stream = TRY(listener->accept());
    EXPECT_EQ(stream->peer().host, "client");
    StreamReader reader(*stream, Duration::max());
    std::string received;
    while (const auto piece = reader.some(sent.size())) received += *piece;
    EXPECT_TRUE(sent.starts_with(received));
    whole.insert(received == sent);
    return {};
  });
  EXPECT_THAT(whole, ::testing::ElementsAre(false, true));
}

}  // namespace
}  // namespace restante::sim
