#include "core/transfer/backup/marks.h"

#include <algorithm>

namespace restante::transfer {

bool Marks::contains(const chunks::Address& address) const {
  return std::ranges::any_of(runs_, [&](const Run& run) { return std::ranges::binary_search(run, address); });
}

Marks::Run Marks::with_prefix(AddressPrefix prefix) const {
  Run found;
  for (const Run& run : runs_)
    std::ranges::copy(std::ranges::equal_range(run, prefix, {}, prefix_of), std::back_inserter(found));
  return found;
}

void Marks::add(const Run& addresses) {
  for (const chunks::Address& address : addresses) {
    if (contains(address)) continue;
    Run run{address};
    for (; !runs_.empty() && runs_.back().size() == run.size(); runs_.pop_back()) {
      run.insert(run.end(), runs_.back().begin(), runs_.back().end());
      std::ranges::inplace_merge(run, run.begin() + std::ssize(runs_.back()));
    }
    runs_.push_back(std::move(run));
  }
}

}  // namespace restante::transfer
