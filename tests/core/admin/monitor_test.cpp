#include "core/admin/monitor.h"

#include "core/coord/salvage.h"
#include "core/server/server.h"
#include "tests/core/mail/inbox.h"

namespace restante::admin {
namespace {

using mail::Inbox;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

server::Config release_with(std::set<std::string> capabilities) {
  return {.admin = {.socket = Endpoint{.path = "/admin"}, .capabilities = std::move(capabilities)}};
}

Result<void> serve(Inbox& it, const server::Config& config, const std::function<Result<void>()>& meanwhile) {
  return server::serve(config, it.context.ports(), it.context.unchecked_store(),
                       [&](const auto&) { return meanwhile(); });
}

Result<std::vector<std::string>> registered_hosts(Inbox& it) {
  const ServerRegistry::Contents contents = TRY(ServerRegistry(it.context).read());
  std::vector<std::string> hosts;
  hosts.reserve(contents.servers.size());
  for (const Registration& server : contents.servers) hosts.push_back(server.hostname);
  return hosts;
}

TEST(Marks, WaitForTheLastOldServerAndThenKeepItOut) {
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    ServerRegistry servers(it.context);
    TRY(serve(it, release_with({}), [&]() -> Result<void> {
      EXPECT_TRUE(failed_with(servers.set_mark("new"), Errc::conflict));
      return {};
    }));
    TRY(servers.set_mark("new"));
    bool has_served = false;
    const auto note = [&]() -> Result<void> {
      has_served = true;
      return {};
    };
    EXPECT_TRUE(failed_with(serve(it, release_with({}), note), Errc::unsupported));
    EXPECT_FALSE(has_served);
    TRY(serve(it, release_with({"new"}), note));
    EXPECT_TRUE(has_served);
    return {};
  });
}

TEST(Marks, StopAnOldServerThatWasWronglyForgotten) {
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    ServerRegistry servers(it.context);
    const Instant deadline = deadline_in(2min);
    const Result<void> served = serve(it, release_with({}), [&]() -> Result<void> {
      TRY(servers.forget(TRY(servers.read()).servers.at(0).id));
      TRY(servers.set_mark("new"));
      return sleep_for(1h);
    });
    EXPECT_TRUE(failed_with(served, Errc::unsupported));
    EXPECT_LT(deadline_in(0s), deadline);
    return {};
  });
}

TEST(ServerRegistry, DropsOnlyWhatIsReplacedOrExpired) {
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    ServerRegistry servers(it.context);
    const WallTime now = it.context.now();
    TRY(servers.enter({.id = "1", .hostname = "silent", .seen = now - ServerRegistry::retention + 1h},
                      false));
    TRY(servers.enter({.id = "2", .hostname = "expired", .seen = now - ServerRegistry::retention}, false));
    TRY(servers.enter({.id = "3", .hostname = "twice", .addresses = "imap=1", .seen = now}, false));
    TRY(servers.enter({.id = "4", .hostname = "twice", .addresses = "imap=2", .seen = now}, false));
    TRY(servers.enter({.id = "5", .hostname = "twice", .addresses = "imap=1", .seen = now}, false));
    EXPECT_THAT(TRY(registered_hosts(it)), ElementsAre("silent", "twice", "twice"));
    TRY(servers.enter({.id = "6", .hostname = "alone", .seen = now}, true));
    EXPECT_THAT(TRY(registered_hosts(it)), ElementsAre("alone"));
    TRY(servers.forget("6"));
    EXPECT_THAT(TRY(registered_hosts(it)), IsEmpty());
    return {};
  });
}

TEST(ServerRegistry, OutlivesARegistrationThatItCannotRead) {
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    TRY(coord::salvage(it.context.store(), it.world.workload(), ServerRegistry::object(),
                       [](coord::Remains& remains) { return remains.values.emplace("s/1", "\x7f").second; }));
    ServerRegistry servers(it.context);
    TRY(servers.enter({.id = "2", .hostname = "new"}, false));
    EXPECT_THAT(TRY(registered_hosts(it)), ElementsAre("", "new"));
    TRY(servers.forget("2"));
    EXPECT_TRUE(failed_with(servers.set_mark("new"), Errc::unsupported));
    TRY(servers.forget("1"));
    return servers.set_mark("new");
  });
}

// Two days hold two nightly scrubs.
TEST(Metrics, ShowThatAServerListsNoPool) {
  Inbox::with({}, [](Inbox& it) -> Result<void> {
    server::Config config = release_with({});
    config.admin.interval = 1h;
    TRY(it.deliver("Subject: one\r\n\r\n"));
    TRY(serve(it, config, [] { return sleep_for(49h); }));
    EXPECT_GT(config.meters->totals().object_operations, 1000);
    EXPECT_THAT(config.meters->prometheus_text({}), HasSubstr("\nrestante_pool_listings_total 0\n"));
    EXPECT_NE(TRY(it.account.read_header()).scrubbed, WallTime());
    return {};
  });
}

TEST(Metrics, GiveQuantilesOfAnInterval) {
  metrics::Meters meters;
  meters.note_delivery({.all = 1}, 1, 20s);
  const metrics::Distribution before = meters.totals().deliveries;
  EXPECT_EQ(before.since(before).quantile(0.5), std::nullopt);
  for (int i = 0; i < 100; ++i) meters.note_delivery({.all = 1}, 1, i < 98 ? Duration(2ms) : 1min);
  const metrics::Distribution added = meters.totals().deliveries.since(before);
  EXPECT_EQ(added.count(), 100);
  EXPECT_NEAR(added.quantile(0.49).value_or(0), 0.00175, 1e-9);
  EXPECT_EQ(added.quantile(0.99), 30);
}

}  // namespace
}  // namespace restante::admin
