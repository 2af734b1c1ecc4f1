#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "io/result.h"

namespace restante::mail {

// The rights of RFC 4314 on a mailbox.
struct Rights {
  static constexpr std::string_view letters = "lrswipkxtea";
  static auto fields(auto& self) { return std::tie(self.bits); }
  bool operator==(const Rights&) const = default;

  static Rights all() { return {(1U << letters.size()) - 1}; }
  static Result<Rights> parse(std::string_view text);  // Errc::invalid for an unknown letter.
  std::string text() const;
  bool has(char letter) const { return (bits >> letters.find(letter) & 1) != 0; }
  bool empty() const { return bits == 0; }

  std::uint32_t bits = 0;
};

}  // namespace restante::mail
