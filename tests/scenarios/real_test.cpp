// The simulator's scripts and judges, against real processes.

#include <random>

#include "faults/control.h"
#include "scenarios/script_drawing.h"
#include "tests/scenarios/real_stage.h"
#include "tests/support/ceph.h"
#include "tests/support/run_real.h"

namespace restante::scenarios {
namespace {

// Of their own, since a scrub with no grace would trip the writers of other tests.
Result<real::RadosOptions> create_pools(Programs& programs) {
  real::RadosOptions options = TRY(test_cluster_options());
  const std::string suffix = std::to_string(std::random_device()());
  options.index_pool += suffix;
  options.data_pool += suffix;
  for (const std::vector<std::string>& pool : {std::vector<std::string>{options.index_pool, "4"},
                                               {options.data_pool, "4", "4", "erasure", "mail"}}) {
    std::vector<std::string> command{"ceph", "-c", options.conf, "osd", "pool", "create"};
    command.insert(command.end(), pool.begin(), pool.end());
    const Programs::Exit exit = TRY(programs.run(command, "", deadline_in(2min)));
    if (exit.status != 0) return fail(Errc::io, exit.output);
  }
  return options;
}

TEST(RealProcesses, OnCephFitTheModelWhileSomeAreKilled) {
  run_real([](real::Machine& machine) -> Result<void> {
    const real::RadosOptions ceph = TRY(create_pools(machine.ports().programs));
    int deaths = 0;
    for (std::uint64_t seed = 1; seed <= 4; ++seed) {
      Script script = draw_everything(Backend::rados, seed);
      for (Step& step : script.steps) step.wait = std::min<std::uint64_t>(step.wait, 20'000);
      RealStage stage(machine, {RESTANTE_PROGRAM, ceph, script.setup.servers});
      EXPECT_OK(stage.play(script, fmt::format("seed{}-", seed))) << "seed " << seed;
      deaths += stage.deaths();
    }
    EXPECT_GT(deaths, 5);
    return {};
  });
}

TEST(RealProcesses, LoseNothingWhenStoppedOrFailedAtAnyFaultPoint) {
  const Script script = Script::parse(R"(
    deliver
    deliver
    fetch box=INBOX
    create box=T
    copy box=INBOX to=T pick=3
    move box=INBOX to=A pick=1
    set_flags box=INBOX pick=3 amount=1
    expunge box=INBOX pick=3
    remove box=T wait=100000)")
                            .value();
  EXPECT_GE(faults::points().size(), 10U);
  for (const std::string& point : faults::points()) {
    for (const std::string& fault : {"stop:" + point, "fail:" + point}) {
      run_real([&](real::Machine& machine) -> Result<void> {
        RealStage stage(machine, {.program = RESTANTE_FAULTY_PROGRAM, .fault = fault});
        EXPECT_OK(stage.play(script, "user")) << fault;
        EXPECT_THAT(stage.log(), testing::HasSubstr("fired " + fault));
        return {};
      });
    }
  }
}

}  // namespace
}  // namespace restante::scenarios
