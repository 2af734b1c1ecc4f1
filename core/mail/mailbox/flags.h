#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "io/result.h"

namespace restante::mail {

enum class Flag : std::uint8_t { seen = 1, answered = 2, flagged = 4, deleted = 8, draft = 16 };

// As they are spelt behind their backslash.
inline constexpr std::array<std::pair<std::string_view, Flag>, 5> system_flags = {{
    {"Answered", Flag::answered},
    {"Flagged", Flag::flagged},
    {"Deleted", Flag::deleted},
    {"Seen", Flag::seen},
    {"Draft", Flag::draft},
}};

// Keywords ignore ASCII case, and keep the spelling that came first.
struct Flags {
  static constexpr std::size_t max_keywords = 64;
  static constexpr std::size_t max_keyword_bytes = 255;
  static auto fields(auto& self) { return std::tie(self.system, self.keywords); }
  bool operator==(const Flags&) const = default;

  bool has(Flag flag) const { return (system & std::to_underlying(flag)) != 0; }
  bool has(std::string_view keyword) const;
  void add(Flag flag) { system |= std::to_underlying(flag); }
  Result<void> add(std::string_view keyword);  // Errc::too_large past either limit.
  std::string text() const;                    // Such as "\Seen $Junk".

  std::uint8_t system = 0;
  std::vector<std::string> keywords;
};

// Which flags someone may change.
struct FlagScope {
  static auto fields(auto& self) { return std::tie(self.system, self.keywords); }
  Flags of(Flags flags) const {
    return {static_cast<std::uint8_t>(flags.system & system),
            keywords ? std::move(flags.keywords) : std::vector<std::string>()};
  }

  std::uint8_t system = 0xff;
  bool keywords = true;
};

struct FlagEdit {
  enum class Mode : std::uint8_t { add, remove, replace };  // The numbers are stored.
  static auto fields(auto& self) { return std::tie(self.mode, self.flags, self.scope); }

  Result<Flags> applied_to(const Flags& before) const;

  Mode mode = Mode::add;
  Flags flags;
  FlagScope scope;  // The others stay as they are.
};

}  // namespace restante::mail
