#pragma once

#include <cstdint>
#include <string>

namespace restante::real {

// The machine's memory, or less if a control group (v2) of this process says so. `root` is for tests.
std::uint64_t memory_limit(const std::string& root = "");

}  // namespace restante::real
