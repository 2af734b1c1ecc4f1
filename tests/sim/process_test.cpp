#include "io/stream_reader.h"
#include "tests/sim/hosts.h"

namespace restante::sim {
namespace {

TEST(Process, AKillKeepsThePageCacheAndFreesLocksAndSockets) {
  simulate_seeds(20, [](Process& self) -> Result<void> {
    const Ports& ports = self.ports();
    const Endpoint address{.path = "/socket"};
    Process& victim = self.host().start("victim", [&](Process& process) -> Result<void> {
      const auto lock = TRY(process.ports().disk.lock("/lock"));
      TRY(process.ports().disk.apply(DiskBatch().create("/f", "unsynced")));
      const auto listener = TRY(process.ports().network.listen(address));
      const auto stream = TRY(listener->accept());
      return Event().wait();
    });
    TRY(sleep_for(1s));
    const auto stream = TRY(ports.network.connect(address, never));
    EXPECT_FAILS(Errc::busy, ports.disk.lock("/lock"));
    EXPECT_FAILS(Errc::busy, ports.network.listen(address));

    victim.kill();
    EXPECT_FAILS(Errc::closed, StreamReader(*stream, 1h).peek());
    EXPECT_OK(ports.disk.lock("/lock"));
    EXPECT_OK(ports.network.listen(address));
    EXPECT_EQ(content(self.host(), "/f"), "unsynced");
    return {};
  });
}

// Under AddressSanitizer this also shows that nothing in flight points into an unwound stack.
TEST(Process, CanBeKilledAtEveryStepOfEveryPort) {
  int killed = 0;
  int finished = 0;
  simulate_seeds(150, [&](Process& self) -> Result<void> {
    const Endpoint address{.path = "/socket"};
    const ObjectId object{Pool::index, "space", "name"};
    const auto use_every_port = [&](Process& process, std::size_t which) -> Result<void> {
      const Ports& ports = process.ports();
      if (which == 0) {
        const auto lock = TRY(ports.disk.lock("/lock"));
        const auto kv = TRY(ports.disk.open_kv("/"));
        in_parallel(3, [&](std::size_t) { EXPECT_OK(kv->commit({{"key", "value"}})); });
      } else if (which == 1) {
        const auto listener = TRY(ports.network.listen(address));
        const auto client = TRY(ports.network.connect(address, never));
        const auto server = TRY(listener->accept());
        TRY(client->write("hello\n", never));
        TRY(StreamReader(*server, 1h).line(10));
      } else {
        TRY(process.rados().write_one({.object = object}));
        const auto watch = TRY(process.rados().watch(object));
        TRY(process.rados().notify(object));
        TRY(watch->next(never));
      }
      return offload([] { return Result<void>(); });
    };
    const auto main = [&](Process& process) -> Result<void> {
      in_parallel(3, [&](std::size_t which) { EXPECT_OK(use_every_port(process, which)); });
      return {};
    };
    Process& victim = self.host().start("victim", main);
    victim.after_steps(self.world().workload().below(40), [&] { victim.kill(); });
    TRY(victim.wait_for_end());
    ++(victim.result() ? finished : killed);
    return run_on(self.host(), main);
  });
  EXPECT_GT(killed, 0);
  EXPECT_GT(finished, 0);
}

TEST(Process, APauseHoldsBackTimersAndTermination) {
  simulate([](Process& self) -> Result<void> {
    Process& sleeper = self.host().start("sleeper", [](Process&) { return sleep_for(1h); });
    TRY(sleep_for(1s));
    sleeper.pause(10s);
    sleeper.terminate();
    TRY(sleeper.wait_for_end());
    EXPECT_EQ(self.world().elapsed(), 11s);
    EXPECT_FAILS(Errc::cancelled, sleeper.result().value_or(Result<void>()));

    Process& late = self.host().start("late", [](Process&) { return sleep_for(2s); });
    TRY(sleep_for(1s));
    late.pause(10s);
    TRY(late.wait_for_end());
    EXPECT_EQ(self.world().elapsed(), 22s);
    return {};
  });
}

}  // namespace
}  // namespace restante::sim
