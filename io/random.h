#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "io/clock.h"
#include "io/port.h"

namespace restante {

// Unpredictable in production, seeded in the simulator. No call suspends. The helpers use integers
// alone, so a seed means the same under every compiler setting.
class Random : public Port {
 public:
  virtual std::uint64_t next() = 0;

  std::uint64_t below(std::uint64_t bound);
  std::uint64_t between(std::uint64_t low, std::uint64_t high);  // Both ends included.
  Duration between(Duration low, Duration high);
  bool one_in(std::uint64_t odds);  // Never true for 0.
  std::string bytes(std::size_t count);

  auto& pick(auto& items) { return items[below(items.size())]; }

  void shuffle(auto& items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }
};

}  // namespace restante
