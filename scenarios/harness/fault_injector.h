#pragma once

#include "scenarios/harness/script.h"
#include "sim/process.h"

namespace restante::scenarios {

inline constexpr std::array all_faults = {
    Step::Action::kill,         Step::Action::power_cut,   Step::Action::terminate,
    Step::Action::pause,        Step::Action::clock_ahead, Step::Action::clock_back,
    Step::Action::fill_storage, Step::Action::mute,        Step::Action::deafen};

// Each seed enables its own subset of the faults, at its own rates, and some enable none.
struct Faults {
  // Those that fail a request are `rarity` times as rare as they are by default.
  static Faults draw(Random& random, std::uint64_t rarity = 1);
  // Up to more than two hours, which passes every grace period.
  static std::uint64_t draw_milliseconds(Random& random);

  sim::FaultOdds odds;
  std::vector<Step::Action> kinds;
};

// Calls `then` right behind the first step of the process after which `holds()`. This aims at moments that
// are too brief for chance to hit.
void as_soon_as(sim::Process& process, std::function<bool()> holds, std::function<void()> then);
bool exists(sim::Host& host, std::string_view path);

// Injects faults, and takes back what lasts of them.
class FaultInjector : Pinned {
 public:
  explicit FaultInjector(sim::World& world) : world_(world) {}

  void inject(sim::Process& process, Step::Action action, std::uint64_t milliseconds);
  // Ends all faults for good. Writes that are under way can still land.
  void stop_faults();
  bool has_stopped() const { return stopped_; }
  Duration full_until() const { return full_until_; }

 private:
  sim::World& world_;
  std::vector<sim::Process*> affected_;
  bool stopped_ = false;
  Duration full_until_{};
};

}  // namespace restante::scenarios
