#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/clock.h"

namespace restante::simulator {

// A run as one self-contained web page, with a lane for each client and host.
class Timeline {
 public:
  void add(Duration time, std::string_view who, std::string_view what) {
    events_.push_back({time, std::string(who), std::string(what)});
  }
  std::string html(std::string_view title, const std::optional<std::string>& failure) const;

 private:
  struct Event {
    Duration time;
    std::string who;
    std::string what;
  };

  std::vector<Event> events_;
};

}  // namespace restante::simulator
