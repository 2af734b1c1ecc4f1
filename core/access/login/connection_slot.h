#pragma once

#include <string>

#include "io/shared_counts.h"

namespace restante::access {

// Counts a connection for as long as it exists.
class ConnectionSlot : Pinned {
 public:
  ConnectionSlot(SharedCounts& counts, std::string key) : counts_(counts), key_(std::move(key)) {
    counts_.update(key_, [this](SharedCounts::Count& count) { number_ = ++count.value; });
  }
  ~ConnectionSlot() {
    counts_.update(key_, [](SharedCounts::Count& count) { --count.value; });
  }

  std::uint64_t number() const { return number_; }  // How many there were with it.

 private:
  SharedCounts& counts_;
  std::string key_;
  std::uint64_t number_ = 0;
};

}  // namespace restante::access
