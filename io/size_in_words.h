#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

#include "io/counted.h"

namespace restante {

// Such as "1.5 GiB".
inline std::string size_in_words(std::uint64_t bytes) {
  std::string text = counted(bytes, "byte");
  auto amount = static_cast<double>(bytes);
  for (const char* unit : {"KiB", "MiB", "GiB", "TiB"}) {
    amount /= 1024;
    if (amount >= 1) text = fmt::format("{:.1f} {}", amount, unit);
  }
  return text;
}

}  // namespace restante
