#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "io/clock.h"

namespace restante {

// Small tallies that all loops of a process keep together, so that a limit does not grow with their number.
class SharedCounts : Pinned {
 public:
  struct Count {
    std::uint64_t value = 0;
    Instant mark;
  };

  // When a new key would pass `capacity`, another is forgotten.
  explicit SharedCounts(std::size_t capacity = SIZE_MAX) : capacity_(capacity) {}

  // `change` runs under a lock, so it must be short and not suspend. A value of 0 takes no memory.
  void update(const std::string& key, const std::function<void(Count&)>& change);

 private:
  std::size_t capacity_;
  std::mutex mutex_;
  std::map<std::string, Count> counts_;
};

}  // namespace restante
