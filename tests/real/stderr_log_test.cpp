#include "real/stderr_log.h"

#include <gtest/gtest.h>

namespace restante::real {
namespace {

using namespace std::string_view_literals;

constexpr WallTime when = std::chrono::sys_days(std::chrono::year(2030) / 1 / 2) + 3h + 4min + 5s + 6999us;

std::string logged(std::string_view value) {
  const std::string line = StderrLog::format(when, Log::Level::info, "event", {{"v", value}});
  return line.substr(line.find(" v=") + 3);
}

TEST(StderrLog, WritesOneLineOfLogfmt) {
  EXPECT_EQ(StderrLog::format(when, Log::Level::warning, "login", {{"user", "a b"}, {"why", ""}}),
            "time=2030-01-02T03:04:05.006Z level=warning event=login user=\"a b\" why=\"\"\n");
}

TEST(StderrLog, NoValueCanEndItsFieldOrLineOrSteerATerminal) {
  EXPECT_EQ(logged("\" admin=\"yes\\"), R"("\" admin=\"yes\\")"
                                        "\n");
  EXPECT_EQ(logged("a\r\nb\0\x1b[2J\x7f"sv), R"("a\r\nb\x00\x1b[2J\x7f")"
                                             "\n");
  EXPECT_EQ(logged("\u2028\u009b"), R"("\u2028\x9b")"
                                    "\n");
}

TEST(StderrLog, KeepsUtf8AndEscapesWhatIsNone) {
  EXPECT_EQ(logged("Jürgen"), "\"Jürgen\"\n");
  EXPECT_EQ(logged("a\xff"), R"("a\xff")"
                             "\n");
  EXPECT_EQ(logged("\xe2\"\n\xf0"), R"("\xe2\"\n\xf0")"
                                    "\n");
}

}  // namespace
}  // namespace restante::real
