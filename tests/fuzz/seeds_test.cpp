#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/fuzz/targets.h"
#include "tests/support/results.h"

namespace restante::fuzz {
namespace {

TEST(FuzzSeeds, PassWholeAndCutShort) {
  for (const auto& [name, target] : targets()) {
    for (const auto& file :
         std::filesystem::directory_iterator(std::filesystem::path(RESTANTE_SEEDS) / name)) {
      std::ostringstream bytes;
      bytes << std::ifstream(file.path()).rdbuf();
      for (std::size_t tenths = 1; tenths <= 10; ++tenths)
        EXPECT_OK(target(bytes.view().substr(0, bytes.view().size() * tenths / 10))) << file.path();
    }
  }
}

}  // namespace
}  // namespace restante::fuzz
