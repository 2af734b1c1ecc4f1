#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "io/port.h"

namespace restante::placement {

// What the last check of the placement found. The loops of a process share one; any thread may call.
class Status : Pinned {
 public:
  enum class State : std::uint8_t {
    unknown,  // The check could not read.
    index_pool,
    system_pool,
    lost,  // It contradicted the configuration. This one is final.
  };

  State state() const { return state_; }

  std::string_view text() const {
    switch (state()) {
      case State::index_pool:
        return "index_pool";
      case State::system_pool:
        return "system_pool";
      case State::lost:
        return "lost";
      default:
        return "unknown";
    }
  }

  void note(State found) {
    for (State before = state_; before != State::lost && !state_.compare_exchange_weak(before, found);) {
    }
  }

 private:
  std::atomic<State> state_ = State::unknown;
};

}  // namespace restante::placement
