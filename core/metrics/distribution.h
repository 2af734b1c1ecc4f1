#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace restante::metrics {

// How many durations fell into each bucket.
struct Distribution {
  // In seconds. A last bucket takes the rest.
  static constexpr std::array bounds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                        0.1,    0.25,    0.5,    1.0,   2.5,    5.0,   10.0, 30.0};

  std::uint64_t count() const;
  Distribution since(const Distribution& earlier) const;
  // In seconds, taking a bucket to be evenly filled. Nothing if there are no durations.
  std::optional<double> quantile(double share) const;

  std::array<std::uint64_t, bounds.size() + 1> buckets{};
};

}  // namespace restante::metrics
