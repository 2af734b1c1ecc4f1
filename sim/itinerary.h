#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "io/clock.h"

namespace restante::sim {

// The steps and faults of a run, with their times. A World notes them as it goes, and another can be held to
// them. What is then left out changes the rest of the run as little as it can, which lets a failure shrink.
struct Itinerary {
  std::map<std::string, Duration> phases;             // Steps that cannot be left out.
  std::map<std::string, Duration> steps;              // None begins before its time.
  std::set<std::pair<Duration, std::string>> faults;  // Each by its kind.
  // Before then, no other fault strikes. Unless it is 0, no other step is taken either.
  Duration complete_until{};
  std::map<Duration, std::uint64_t> reseeds;  // From each time on, chance takes another course.
};

}  // namespace restante::sim
