#pragma once

#include <cstdint>

#include "io/random.h"

namespace restante::sim {

// SplitMix64.
class SeededRandom final : public Random {
 public:
  explicit SeededRandom(std::uint64_t seed) : state_(seed) {}

  static constexpr std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  static constexpr std::uint64_t advance(std::uint64_t& state) { return mix(state += 0x9e3779b97f4a7c15); }

  std::uint64_t next() override { return advance(state_); }

 private:
  std::uint64_t state_;
};

// Begins anew whenever `epoch` has changed. So what it gives in one epoch does not depend on how much was
// drawn in the others. An epoch must not come back.
class EpochRandom final : public Random {
 public:
  EpochRandom(std::uint64_t seed, const std::uint64_t& epoch) : seed_(seed), epoch_(epoch), begun_(~epoch) {}

  std::uint64_t next() override {
    if (std::exchange(begun_, epoch_) != epoch_) state_ = SeededRandom::mix(seed_ ^ epoch_);
    return SeededRandom::advance(state_);
  }

 private:
  std::uint64_t seed_;
  const std::uint64_t& epoch_;
  std::uint64_t begun_;
  std::uint64_t state_ = 0;
};

}  // namespace restante::sim
