#include "io/shared_counts.h"

namespace restante {

void SharedCounts::update(const std::string& key, const std::function<void(Count&)>& change) {
  const std::scoped_lock lock(mutex_);
  const auto entry = counts_.try_emplace(key).first;
  change(entry->second);
  if (entry->second.value == 0) {
    counts_.erase(entry);
  } else if (counts_.size() > capacity_) {
    counts_.erase(std::next(entry) == counts_.end() ? counts_.begin() : std::next(entry));
  }
}

}  // namespace restante
