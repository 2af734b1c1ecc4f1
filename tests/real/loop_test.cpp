#include "real/loop.h"

#include <sys/socket.h>

#include <csignal>
#include <deque>
#include <thread>

#include "io/sync.h"
#include "real/signals.h"
#include "tests/support/run_real.h"

namespace restante::real {
namespace {

TEST(Loop, AStopCancelsMainAlsoBeforeItBegins) {
  WorkerPool pool(1);
  Loop early(pool);
  early.stop();
  early.run([] { EXPECT_FAILS(Errc::cancelled, Event().wait()); });

  Loop loop(pool);
  loop.run([&] {
    const std::jthread other([&] { loop.stop(); });
    EXPECT_FAILS(Errc::cancelled, Event().wait());
  });
}

TEST(Loop, ABusyFiberHoldsBackNeitherTimersNorWorkers) {
  run_real([](Machine&) {
    return with_tasks([](TaskGroup& tasks) -> Result<void> {
      tasks.spawn([] {
        while (!is_cancelled()) yield();
      });
      TRY(sleep_for(1ms));
      EXPECT_NE(offload([] { return std::this_thread::get_id(); }), std::this_thread::get_id());
      return {};
    });
  });
}

TEST(Loop, ServesALivingConnectionBeforeMostOfThoseThatHaveHungUp) {
  run_real([](Machine& machine) -> Result<void> {
    constexpr std::size_t count = 400;
    std::deque<Pollable> ours;
    std::vector<Descriptor> theirs;
    while (ours.size() < count) {
      std::array<int, 2> ends{};
      INVARIANT(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0);
      ours.emplace_back(machine.loop(), Descriptor(ends[0]));
      theirs.emplace_back(ends[1]);
    }
    std::vector<std::size_t> woken;
    TaskGroup readers;
    for (std::size_t i = 0; i < count; ++i) {
      readers.spawn([&, i] {
        if (ours[i].wait_readable(deadline_in(1min))) woken.push_back(i);
      });
    }
    TRY(sleep_for(10ms));
    for (std::size_t i = 0; i + 1 < count; ++i) ::shutdown(theirs[i].get(), SHUT_RDWR);
    EXPECT_EQ(::send(theirs.back().get(), "x", 1, 0), 1);
    readers.join();
    EXPECT_EQ(woken.size(), std::size_t{count});
    EXPECT_LT(std::ranges::find(woken, count - 1) - woken.begin(), 50);
    return {};
  });
}

TEST(Loop, HearsAStopSignal) {
  // The mask and the signal are this thread's alone, so no other test is affected.
  const std::jthread thread([] {
    block_stop_signals();
    run_real([](Machine& machine) -> Result<void> {
      in_parallel(2, [&](std::size_t i) {
        if (i == 0) {
          EXPECT_OK(wait_for_stop_signal(machine.loop(), [] {}));
        } else {
          EXPECT_EQ(std::raise(SIGTERM), 0);
        }
      });
      return {};
    });
  });
}

}  // namespace
}  // namespace restante::real
