#include "core/metrics/distribution.h"

#include <numeric>

namespace restante::metrics {

std::uint64_t Distribution::count() const { return std::reduce(buckets.begin(), buckets.end()); }

Distribution Distribution::since(const Distribution& earlier) const {
  Distribution added = *this;
  for (std::size_t i = 0; i < buckets.size(); ++i) added.buckets.at(i) -= earlier.buckets.at(i);
  return added;
}

std::optional<double> Distribution::quantile(double share) const {
  if (count() == 0) return std::nullopt;
  double rank = share * static_cast<double>(count());
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    const double lower = i == 0 ? 0 : bounds.at(i - 1);
    const auto inside = static_cast<double>(buckets.at(i));
    if (inside > 0 && rank <= inside) return lower + (bounds.at(i) - lower) * rank / inside;
    rank -= inside;
  }
  return bounds.back();
}

}  // namespace restante::metrics
