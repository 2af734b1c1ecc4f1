#include "io/sync.h"

#include "tests/support/simulate.h"

namespace restante {
namespace {

TEST(Event, StaysSetAlsoForACancelledFiber) {
  simulate_seeds(20, [](sim::Process&) -> Result<void> {
    Event event;
    EXPECT_FAILS(Errc::timed_out, event.wait(deadline_in(1s)));
    event.set();
    TaskGroup group;
    group.spawn([&] { EXPECT_OK(event.wait()); });
    group.cancel_and_join();
    return {};
  });
}

TEST(Mutex, ServesInOrderOfArrivalEvenIfCancelled) {
  simulate_seeds(20, [](sim::Process&) -> Result<void> {
    Mutex mutex;
    std::vector<int> arrived;
    std::vector<int> served;
    TaskGroup group;
    for (int id = 0; id < 4; ++id) {
      group.spawn([&, id] {
        for (int round = 0; round < 3; ++round) {
          arrived.push_back(id);
          const Mutex::Lock lock(mutex);
          const std::size_t before = served.size();
          yield();
          EXPECT_EQ(served.size(), before);
          served.push_back(id);
        }
      });
    }
    yield();
    group.cancel_and_join();
    EXPECT_EQ(served.size(), 12U);
    EXPECT_EQ(served, arrived);
    return {};
  });
}

TEST(Channel, IsBoundedAndDrainsAfterClose) {
  simulate_seeds(20, [](sim::Process&) -> Result<void> {
    Channel<int> channel(2);
    EXPECT_FAILS(Errc::timed_out, channel.receive(deadline_in(1s)));
    TRY(channel.send(1));
    TRY(channel.send(2));
    EXPECT_FAILS(Errc::timed_out, channel.send(3, deadline_in(1s)));
    TaskGroup group;
    group.spawn([&] { EXPECT_FAILS(Errc::closed, channel.send(4)); });
    yield();
    channel.close();
    group.join();
    EXPECT_EQ(channel.receive().value_or(0), 1);
    EXPECT_EQ(channel.receive().value_or(0), 2);
    EXPECT_FAILS(Errc::closed, channel.receive());
    return {};
  });
}

TEST(Channel, HandsEachItemToOneOfManyReceivers) {
  simulate_seeds(20, [](sim::Process&) -> Result<void> {
    Channel<std::size_t> channel(1);
    std::vector<int> received(30);
    TaskGroup receivers;
    for (int i = 0; i < 3; ++i) {
      receivers.spawn([&] {
        while (const auto item = channel.receive()) ++received.at(*item);
      });
    }
    in_parallel(received.size(), [&](std::size_t i) { EXPECT_OK(channel.send(i)); });
    channel.close();
    receivers.join();
    EXPECT_THAT(received, ::testing::Each(1));
    return {};
  });
}

}  // namespace
}  // namespace restante
