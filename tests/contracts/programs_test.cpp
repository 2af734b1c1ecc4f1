#include "io/task_group.h"
#include "tests/contracts/sides.h"

namespace restante {
namespace {

TEST_P(ProgramsContract, PassesArgumentsWithNoShellAndReturnsTheStatus) {
  with_ports([](const Ports& ports, const std::string& /*directory*/) -> Result<void> {
    const Programs::Exit echo = TRY(ports.programs.run({"echo", "$HOME; 'a  b'"}, "", never));
    EXPECT_EQ(echo.status, 0);
    EXPECT_EQ(echo.output, "$HOME; 'a  b'\n");
    const Programs::Exit unread = TRY(ports.programs.run({"false"}, std::string(1 << 20, 'x'), never));
    EXPECT_EQ(unread.status, 1);
    return {};
  });
}

TEST_P(ProgramsContract, FeedsAllInputAndKeepsTheStartOfTheOutput) {
  with_ports([](const Ports& ports, const std::string& /*directory*/) -> Result<void> {
    const std::string input = ports.random.bytes(1 << 20);
    const Programs::Exit exit = TRY(ports.programs.run({"cat"}, input, never));
    EXPECT_EQ(exit.status, 0);
    EXPECT_TRUE(exit.output == input.substr(0, Programs::max_output));
    return {};
  });
}

TEST_P(ProgramsContract, ReportsAMissingProgram) {
  with_ports([](const Ports& ports, const std::string& /*directory*/) -> Result<void> {
    EXPECT_FAILS(Errc::not_found, ports.programs.run({"restante-no-such-program"}, "", never));
    EXPECT_FAILS(Errc::not_found, ports.programs.run({}, "", never));
    return {};
  });
}

TEST_P(ProgramsContract, EndsAtTheDeadlineOrOnCancellation) {
  with_ports([](const Ports& ports, const std::string& /*directory*/) -> Result<void> {
    EXPECT_FAILS(Errc::timed_out, ports.programs.run({"sleep", "1000"}, "", deadline_in(1ms)));
    TaskGroup group;
    group.spawn([&] { EXPECT_FAILS(Errc::cancelled, ports.programs.run({"sleep", "1000"}, "", never)); });
    yield();
    group.cancel_and_join();
    return {};
  });
}

}  // namespace
}  // namespace restante
