#include "tests/contracts/sides.h"

#include "tests/support/run_real.h"
#include "tests/support/simulate.h"
#include "tests/support/temp_directory.h"

namespace restante {
namespace {

// Twins of the programs that the contract runs on the real side.
void install_programs(sim::Host& host) {
  using Exit = Programs::Exit;
  host.programs()["cat"] = [](const auto&, std::string_view input) { return Exit{0, std::string(input)}; };
  host.programs()["echo"] = [](const auto& arguments, auto) { return Exit{0, arguments.at(1) + "\n"}; };
  host.programs()["false"] = [](const auto&, auto) { return Exit{1, ""}; };
  host.programs()["sleep"] = [](const auto&, auto) { return Exit{}; };
}

void simulated(const Side::Body& body) {
  simulate_seeds(5, [&](sim::Process& self) -> Result<void> {
    install_programs(self.host());
    TRY(self.ports().disk.apply(DiskBatch().make_directory("/test")));
    return body(self.ports(), "/test");
  });
}

void on_this_machine(const Side::Body& body) {
  const TempDirectory directory;
  run_real([&](real::Machine& machine) { return body(machine.ports(), directory.path()); });
}

auto sides() { return ::testing::Values(Side{"Simulated", simulated}, Side{"Real", on_this_machine}); }

INSTANTIATE_TEST_SUITE_P(Sides, DiskContract, sides(), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Sides, KvContract, sides(), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Sides, NetworkContract, sides(), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Sides, ProgramsContract, sides(), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace restante
