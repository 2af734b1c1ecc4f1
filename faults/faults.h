#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

// Named places in the logic that a test program can steer or count. Neither kind suspends. The production
// program links empty definitions, so nothing can arm one there.
namespace restante::faults {

enum class Kind : std::uint8_t { point, probe };

namespace detail {

bool declare(const char* name, Kind kind) noexcept;
bool fires(const char* name);
void reach(const char* name);

template <std::size_t Size>
struct Name {
  // NOLINTNEXTLINE(*-avoid-c-arrays): a string literal is one.
  constexpr Name(const char (&literal)[Size]) { std::copy_n(literal, Size, text.begin()); }
  std::array<char, Size> text{};
};

// Runs before main, so that a place that is never reached is known too.
template <Name name, Kind kind>
inline const bool declared = declare(name.text.data(), kind);

}  // namespace detail

// Whether to take a legal but rare path here, such as a failure or a cold cache.
template <detail::Name name>
bool fires() {
  return detail::declared<name, Kind::point> && detail::fires(name.text.data());
}

// Marks a rare path that the scenarios ought to reach.
template <detail::Name name>
void probe() {
  if (detail::declared<name, Kind::probe>) detail::reach(name.text.data());
}

}  // namespace restante::faults
