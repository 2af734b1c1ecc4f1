#include "core/auth/secrets/fair_line.h"

#include <algorithm>

namespace restante::auth {
namespace {

constexpr std::size_t max_counted_claimants = 100'000;

const std::uint64_t* count_attempt(std::map<std::string, std::uint64_t>& counts, const std::string& key) {
  return &++counts[counts.size() < max_counted_claimants || counts.contains(key) ? key : " others"];
}

}  // namespace

Result<void> FairLine::Turn::wait(const Claimant& claimant) {
  waiter_.of_origin = count_attempt(line_.by_origin_, claimant.origin);
  waiter_.of_name = count_attempt(line_.by_name_, claimant.name);
  line_.waiters_.push_front(&waiter_);
  if (!line_.is_busy_) line_.admit_next();
  return waiter_.admitted.wait();
}

FairLine::Turn::~Turn() {
  waiter_.admitted.is_set() ? line_.admit_next() : void(line_.waiters_.remove(&waiter_));
}

void FairLine::admit_next() {
  is_busy_ = !waiters_.empty();
  if (!is_busy_) {
    turns_ = 0;
    by_origin_.clear();
    by_name_.clear();
    return;
  }
  const auto asked = [](const Waiter* it) { return std::pair(*it->of_origin, *it->of_name); };
  const auto next =
      ++turns_ % 4 == 0 ? std::prev(waiters_.end()) : std::ranges::min_element(waiters_, {}, asked);
  (*next)->admitted.set();
  waiters_.erase(next);
}

}  // namespace restante::auth
