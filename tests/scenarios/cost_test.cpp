// What a delivery costs in a running server with the shipped limits.

#include "scenarios/cluster.h"
#include "scenarios/lmtp_client.h"
#include "tests/support/simulate.h"

namespace restante::scenarios {
namespace {

using Deliver = std::function<Result<void>()>;

void with_running_server(Backend backend,
                         const std::function<Result<void>(sim::Host&, const Deliver&)>& body) {
  simulate_seeds(3, [&](sim::Process& self) {
    return Cluster::with(self, {.backend = backend}, nullptr, [&](Cluster& cluster) -> Result<void> {
      TRY(cluster.wait_until_ready());
      TRY(cluster.run_anywhere("user-add", [](mail::Context& context) -> Result<void> {
        TRY(mail::Directory(context).add("kim", "hash"));
        return {};
      }));
      const auto client = TRY(LmtpClient::connect(self.ports().network, *cluster.endpoints(0).lmtp));
      int count = 0;
      const Deliver deliver = [&] {
        const std::string letter = fmt::format("Subject: {}\r\n\r\n{:8000}\r\n", ++count, "");
        return client->send(std::vector<std::string>{"kim@example.org"}, letter, LmtpClient::Transfer::data,
                            [](std::size_t, unsigned code) { EXPECT_EQ(code, 250U); });
      };
      TRY(deliver());
      TRY(sleep_for(10s));
      return body(cluster.host_of(0), deliver);
    });
  });
}

TEST(Cost, ADeliveryTakesAtMostSixObjectOperationsWithItsShareOfTheFolds) {
  for (const Backend backend : {Backend::rados, Backend::embedded}) {
    with_running_server(backend, [](sim::Host& host, const Deliver& deliver) -> Result<void> {
      const std::uint64_t& operations = host.world().tally().object_operations;
      const std::uint32_t deliveries = 3 * mail::Limits().fold_at;
      std::map<std::uint64_t, std::uint64_t> by_cost;
      const std::uint64_t at_start = operations;
      for (std::uint32_t i = 0; i < deliveries; ++i) {
        const std::uint64_t before = operations;
        TRY(deliver());
        TRY(sleep_for(1s));
        ++by_cost[operations - before];
      }
      EXPECT_LE(operations - at_start, 6 * deliveries);
      // Lookup, announcement, blob, head and record. Three also start a fold, for all the others.
      EXPECT_THAT(by_cost, testing::ElementsAre(testing::Pair(5, deliveries - 3), testing::Pair(5 + 4, 3)));
      return {};
    });
  }
}

TEST(Cost, ASmallDeliveryTakesOneCommitBeforeItsAcknowledgement) {
  with_running_server(Backend::embedded, [](sim::Host& host, const Deliver& deliver) -> Result<void> {
    for (int i = 0; i < 100; ++i) {
      const std::uint64_t before = host.kv_commits();
      TRY(deliver());
      EXPECT_EQ(host.kv_commits() - before, 1U) << "delivery " << i;
      if (i % 10 == 0) TRY(sleep_for(10s));
    }
    return {};
  });
}

}  // namespace
}  // namespace restante::scenarios
