#include "io/random.h"

#include "io/result.h"

namespace restante {

std::uint64_t Random::below(std::uint64_t bound) {
  INVARIANT(bound > 0);
  return next() % bound;
}

std::uint64_t Random::between(std::uint64_t low, std::uint64_t high) {
  INVARIANT(low <= high);
  const std::uint64_t choices = high - low + 1;  // Wraps to 0 for all numbers.
  return low + (choices == 0 ? next() : below(choices));
}

Duration Random::between(Duration low, Duration high) {
  INVARIANT(low <= high);
  const auto span = static_cast<std::uint64_t>((high - low).count());
  return low + Duration(static_cast<Duration::rep>(below(span + 1)));
}

bool Random::one_in(std::uint64_t odds) { return odds != 0 && below(odds) == 0; }

std::string Random::bytes(std::size_t count) {
  std::string out(count, '\0');
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < count; ++i, bits >>= 8) {
    if (i % 8 == 0) bits = next();
    out[i] = static_cast<char>(bits);
  }
  return out;
}

}  // namespace restante
