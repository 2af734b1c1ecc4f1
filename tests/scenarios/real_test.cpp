// The simulator's scripts and judges, against real processes.

#include <filesystem>
#include <fstream>
#include <random>

#include "faults/control.h"
#include "scenarios/harness/script_drawing.h"
#include "tests/scenarios/real_deployment.h"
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
      RealDeployment deployment(machine, {RESTANTE_PROGRAM, ceph, script.setup.servers});
      EXPECT_OK(deployment.play(script, fmt::format("seed{}-", seed))) << "seed " << seed;
      deaths += deployment.deaths();
    }
    EXPECT_GT(deaths, 5);
    return {};
  });
}

bool is_in_a_command(const std::string& point) {
  return point.starts_with("transfer.") || point.starts_with("pack.");
}

Script store_of_a_whole_shard() {
  std::string deliveries;
  std::string letters;
  for (std::uint32_t letter = 1; letter <= mail::Limits().fold_at; ++letter) {
    deliveries += fmt::format("deliver letters={}\n", letter);
    letters += fmt::format("{}{}", letter == 1 ? "" : ",", letter);
  }
  // It waits for the tail's fold, which would take the edit along.
  return Script::parse(deliveries + "set_flags box=INBOX wait=500000 amount=1 letters=" + letters).value();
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
  const Script range_script = store_of_a_whole_shard();
  EXPECT_GE(faults::points().size(), 10U);
  for (const std::string& point : faults::points()) {
    if (is_in_a_command(point)) continue;
    // The recovery area would put these off for days.
    const bool frees_a_blob = point == "mail.after_release" || point == "mail.after_chunk_removal";
    for (const std::string& fault : {"stop:" + point, "fail:" + point}) {
      run_real([&](real::Machine& machine) -> Result<void> {
        RealDeployment deployment(
            machine,
            {.program = RESTANTE_FAULTY_PROGRAM, .fault = fault, .keeps_removed_mail = !frees_a_blob});
        EXPECT_OK(deployment.play(point.contains("range_edit") ? range_script : script, "user")) << fault;
        EXPECT_THAT(deployment.log(), testing::HasSubstr("fired " + fault));
        return {};
      });
    }
  }
}

// Mail goes from files through a store and a backup into another store. What the fault stops is run again.
Result<void> transfer_with(Programs& programs, const std::string& fault) {
  const TempDirectory top;
  const auto in = [&](const char* name) { return top.path() + "/" + name; };
  for (const char* name : {"mail", "others"}) std::filesystem::create_directory(in(name));
  for (const char* name : {"mail/1.eml", "mail/2.eml", "others/3.eml"})
    std::ofstream(in(name)) << "Subject: " << name << "\n\n";
  const std::string first = "--data=" + in("first");
  const std::string second = "--data=" + in("second");
  std::string output;
  const auto run = [&](const std::string& with, std::vector<std::string> command) -> Result<int> {
    command.insert(command.begin(), {"env", "RESTANTE_FAULT=" + with, RESTANTE_FAULTY_PROGRAM});
    const Programs::Exit exit = TRY(programs.run(command, "secret\n", deadline_in(2min)));
    output += exit.output;
    return exit.status;
  };
  for (const std::vector<std::string>& command : {std::vector<std::string>{first, "user", "add", "kim"},
                                                  {first, "import", "kim", in("mail")},
                                                  {first, "user", "add", "lee"},
                                                  {first, "import", "lee", in("others")},
                                                  {first, "compact"},
                                                  {first, "backup", in("backups")},
                                                  {first, "user", "purge", "lee"},
                                                  {first, "backup", in("backups")},
                                                  {"backup", in("backups"), "--prune", "--keep=1"},
                                                  {"backup", in("backups"), "--verify"},
                                                  {second, "restore", in("backups")},
                                                  {second, "import", "kim", in("mail"), "--verify"},
                                                  {second, "scrub", "--repair", "--grace=0"},
                                                  {second, "user", "quota", "kim", "--json"}}) {
    if (TRY(run(fault, command)) != 0 && TRY(run("", command)) != 0) return fail(Errc::io, output);
  }
  EXPECT_THAT(output, testing::HasSubstr("fired " + fault));
  EXPECT_THAT(output, testing::HasSubstr("\"used\": 2\n"));
  return {};
}

TEST(RealProcesses, FinishATransferThatWasStoppedOrFailedAtAnyFaultPoint) {
  std::vector<std::string> points = faults::points();
  std::erase_if(points, std::not_fn(is_in_a_command));
  EXPECT_GE(points.size(), 3U);
  for (const std::string& point : points) {
    for (const std::string& fault : {"stop:" + point, "fail:" + point})
      run_real([&](real::Machine& machine) { return transfer_with(machine.ports().programs, fault); });
  }
}

}  // namespace
}  // namespace restante::scenarios
