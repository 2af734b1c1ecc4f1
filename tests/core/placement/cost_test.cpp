// What the placement adds to a delivery in a running server with the shipped limits.

#include "core/mail/account/directory.h"
#include "core/placement/placed_store.h"
#include "core/server/server.h"
#include "scenarios/clients/lmtp_client.h"
#include "scenarios/harness/simulated_pools.h"
#include "tests/support/simulate.h"

namespace restante::placement {
namespace {

Result<std::uint64_t> operations_for_a_thousand(sim::Process& self, const Endpoint& server) {
  const auto client = TRY(scenarios::LmtpClient::connect(self.ports().network, server));
  const std::uint64_t before = self.world().tally().object_operations;
  for (int i = 0; i < 1000; ++i) {
    TRY(client->send(std::vector<std::string>{"kim"}, fmt::format("Subject: {}\r\n\r\n{:8000}\r\n", i, ""),
                     scenarios::LmtpClient::Transfer::data,
                     [](std::size_t, unsigned code) { EXPECT_EQ(code, 250U); }));
    TRY(sleep_for(2s));
  }
  return self.world().tally().object_operations - before;
}

TEST(Cost, ADeliveryTakesAtMostEightObjectOperationsWithIndexingAndTheChecks) {
  simulate([](sim::Process& self) -> Result<void> {
    PlacedStore store(scenarios::open_pools(self, {}), std::make_shared<Status>());
    TRY(mail::Context::with(self.ports(), store, {}, [](mail::Context& context) -> Result<void> {
      TRY(mail::Directory(context).add("kim", "hash"));
      return {};
    }));
    const server::Config config{.listen = {.lmtp = Endpoint{self.host().name(), 24}},
                                .mta_networks = {Subnet{.bits = 0}},
                                .jobs = {.runs = false}};
    const auto measure = [&](const server::Endpoints& bound) -> Result<void> {
      const std::uint64_t operations = TRY(operations_for_a_thousand(self, *bound.lmtp));
      EXPECT_LE(operations, 8000U);
      RecordProperty("operations", std::to_string(operations));
      return {};
    };
    return store.while_placed(
        self.ports().log, [] { ADD_FAILURE(); },
        [&] { return server::serve(config, self.ports(), store, measure); });
  });
}

}  // namespace
}  // namespace restante::placement
