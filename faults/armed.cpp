#include <fiu-control.h>
#include <fiu.h>

#include <atomic>

#include "faults/control.h"
#include "faults/faults.h"

namespace restante::faults {
namespace {

struct Place {
  Kind kind = Kind::probe;
  std::atomic<std::uint64_t> count = 0;
};

// Complete before main begins, so threads only ever read the map itself.
std::map<std::string, Place, std::less<>>& places() {
  static std::map<std::string, Place, std::less<>> all;
  return all;
}

thread_local const Arming::Observe* observer = nullptr;

int ask(const char* name, int* /*failure_number*/, void** decide, unsigned* /*flags*/) {
  return (*static_cast<Arming::Decide*>(*decide))(name) ? 1 : 0;
}

}  // namespace

bool detail::declare(const char* name, Kind kind) noexcept {
  places()[name].kind = kind;
  return fiu_init(0) == 0;
}

bool detail::fires(const char* name) {
  if (fiu_fail(name) == 0) return false;
  reach(name);
  return true;
}

void detail::reach(const char* name) {
  Place& place = places().find(std::string_view(name))->second;
  ++place.count;
  if (observer != nullptr && place.kind == Kind::probe) (*observer)(name);
}

std::vector<std::string> points() {
  std::vector<std::string> names;
  for (const auto& [name, place] : places()) {
    if (place.kind == Kind::point) names.push_back(name);
  }
  return names;
}

std::map<std::string, std::uint64_t> counts() {
  std::map<std::string, std::uint64_t> all;
  for (const auto& [name, place] : places()) all[name] = place.count;
  return all;
}

Arming::Arming(Decide decide, Observe observe) : decide_(std::move(decide)), observe_(std::move(observe)) {
  if (observe_) observer = &observe_;
  for (const std::string& name : points()) fiu_enable_external(name.c_str(), 1, &decide_, 0, ask);
}

Arming::~Arming() {
  observer = nullptr;
  for (const std::string& name : points()) fiu_disable(name.c_str());
}

}  // namespace restante::faults
