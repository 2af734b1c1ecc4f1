#include "real/memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace restante::real {

std::uint64_t memory_limit(const std::string& root) {
  auto limit = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::getpagesize());
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    std::filesystem::path group = root + "/sys/fs/cgroup";
    for (const std::filesystem::path& name : std::filesystem::path("./" + line.substr(3))) {
      std::uint64_t most = 0;
      group /= name;
      if (std::ifstream(group / "memory.max") >> most) limit = std::min(limit, most);
    }
  }
  return limit;
}

}  // namespace restante::real
