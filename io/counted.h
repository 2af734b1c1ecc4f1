#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace restante {

// "1 message has", "2 messages have". Without `many`, that is `one` with an "s".
inline std::string counted(std::uint64_t count, std::string_view one, std::string_view many = "") {
  std::string text = std::to_string(count) + ' ';
  if (count == 1) return text.append(one);
  return many.empty() ? text.append(one).append("s") : text.append(many);
}

}  // namespace restante
