#include "real/memory_limit.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "tests/support/temp_directory.h"

namespace restante::real {
namespace {

TEST(MemoryLimit, IsTheLeastOfTheMachineAndOfAllGroupsAboveTheProcess) {
  const TempDirectory root;
  const auto write = [&](const std::string& path, std::string_view text) {
    std::filesystem::create_directories(std::filesystem::path(root.path() + path).parent_path());
    std::ofstream(root.path() + path) << text << '\n';
  };
  write("/proc/self/cgroup", "0::/system.slice/restante.service");
  write("/sys/fs/cgroup/system.slice/restante.service/memory.max", "max");
  EXPECT_GT(memory_limit(root.path()), 5000U);
  write("/sys/fs/cgroup/memory.max", "5000");
  EXPECT_EQ(memory_limit(root.path()), 5000U);
  write("/sys/fs/cgroup/system.slice/memory.max", "4000");
  EXPECT_EQ(memory_limit(root.path()), 4000U);
}

}  // namespace
}  // namespace restante::real
