#include "real/loop.h"

#include <csignal>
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
