#pragma once

#include <cstdint>
#include <functional>

#include "io/port.h"
#include "io/result.h"

namespace restante::sieve {

// How a long run shares its thread. By default it does not.
class Pacer : public Port {
 public:
  virtual Result<void> pause() { return {}; }  // After about every millisecond of work.
  virtual void offload(const std::function<void()>& step) { step(); }  // For one that takes longer.
};

// The work that the scripts may spend on one message. A unit is about the comparison of one byte.
class Work {
 public:
  static constexpr std::uint64_t base_units = 500'000'000;
  static constexpr std::uint64_t units_per_byte = 512;  // Of the message.
  static constexpr std::uint64_t step = 100;            // Anything that allocates.
  static constexpr std::uint64_t question = 500'000;    // To the host, which may have to read the store.

  Work(Pacer& pacer, std::uint64_t message_bytes)
      : pacer_(pacer), left_(base_units + units_per_byte * message_bytes) {}

  // Errc::too_large once it is used up.
  Result<void> spend(std::uint64_t units) {
    if (units > left_) return fail(Errc::too_large, "the script takes too much work");
    left_ -= units;
    since_pause_ += units;
    if (since_pause_ < slice) return {};
    since_pause_ = 0;
    return pacer_.pause();
  }

  // `compute` must not suspend.
  Result<void> spend_on(std::uint64_t units, const auto& compute) {
    TRY(spend(units));
    units < slice ? compute() : pacer_.offload(compute);
    return {};
  }

 private:
  static constexpr std::uint64_t slice = 2'000'000;

  Pacer& pacer_;
  std::uint64_t left_;
  std::uint64_t since_pause_ = 0;
};

}  // namespace restante::sieve
