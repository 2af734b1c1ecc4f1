#include "sim/world.h"

#include <algorithm>
#include <ranges>

#include "faults/control.h"
#include "sim/host.h"
#include "sim/process.h"
#include "sim/rados.h"

namespace restante::sim {
namespace {

// A scenario that passes either limit does not end by itself.
constexpr Duration max_elapsed = 24h * 365;
constexpr std::uint64_t max_steps = 200'000'000;

}  // namespace

World::World(const RunOptions& options)
    : options_(options),
      workload_(SeededRandom::mix(3 * options.seed + 1), workload_epoch_),
      chance_(SeededRandom::mix(3 * options.seed + 2), chance_epoch_),
      schedule_(SeededRandom::mix(3 * options.seed + 3), chance_epoch_),
      queue_jump_odds_(schedule_.below(4)),
      point_seed_(chance_.next()),
      sites_(options.ignored_site),
      trace_(options.reader),
      rados_(std::make_unique<RadosCluster>(*this)) {
  travelled_.reseeds = options.itinerary.reseeds;
  begin_instant();
}

World::~World() = default;

Result<void> World::run(const Main& director) {
  std::set<std::string, std::less<>> armed;
  for (const std::string& point : faults::points()) {
    // By name, so that programs that link other points still agree on these.
    if (SeededRandom::mix(Trace::hash_of(point) ^ point_seed_) % 2 == 0) armed.insert(point);
  }
  const faults::Arming arming(
      [&](std::string_view point) { return armed.contains(point) && strikes(point, odds_.fault_point); },
      [&](std::string_view probe) {
        remark(actor(), "reaches {}", probe);
        demote();
      });

  add_host("director").start("main", [&](Process& self) -> Result<void> {
    Result<void> result = director(self);
    if (!outcome_) outcome_ = std::move(result);
    return {};
  });
  for (std::uint64_t step = 0; !outcome_; ++step) {
    bury_the_dead();
    if (!run_a_fiber() && !advance_time()) report("deadlock: every fiber waits, and nothing is due");
    if (step > max_steps || elapsed_ > max_elapsed) report("the run does not end");
  }

  for (Process* process : living_ | std::views::reverse) process->bury();
  living_.clear();
  return *outcome_;
}

void World::report(std::string failure) {
  note("world", "check failed: {}", failure);
  if (!outcome_) outcome_ = fail(Errc::corrupt, std::move(failure));
}

Host& World::add_host(std::string name) {
  INVARIANT(find_host(name) == nullptr);
  return *hosts_.emplace_back(std::make_unique<Host>(*this, std::move(name)));
}

Host* World::find_host(std::string_view name) {
  const auto found = std::ranges::find_if(hosts_, [&](const auto& host) { return host->name() == name; });
  return found == hosts_.end() ? nullptr : found->get();
}

void World::after(Duration delay, Task event) { events_.emplace(elapsed_ + delay, std::move(event)); }

bool World::takes_step(std::string_view actor) {
  act_as(actor);
  return keep_to(actor, options_.itinerary.steps, travelled_.steps, options_.itinerary.complete_until > 0s);
}

void World::begin_phase(std::string_view name) {
  keep_to(name, options_.itinerary.phases, travelled_.phases, false);
}

bool World::keep_to(std::string_view name, const std::map<std::string, Duration>& planned,
                    std::map<std::string, Duration>& travelled, bool is_optional) {
  const std::string id = fmt::format("{}.{}", name, ++steps_taken_[std::string(name)]);
  const auto found = planned.find(id);
  if (found == planned.end() && is_optional) return false;
  if (found != planned.end() && found->second > elapsed_) (void)sleep_for(found->second - elapsed_);
  travelled[id] = elapsed_;
  workload_epoch_ = Trace::hash_of(id);
  remark(actor(), "begins {}", id);
  return true;
}

void World::act_as(std::string_view actor) {
  if (trace_.has_reader()) actors_[running_] = actor;
}

std::string World::actor() const {
  if (running_.first == nullptr) return "world";
  return actors_.contains(running_) ? actors_.at(running_) : running_.first->name();
}

bool World::admits(std::string_view kind) {
  std::pair fault(elapsed_, std::string(kind));
  if (elapsed_ < options_.itinerary.complete_until && !options_.itinerary.faults.contains(fault))
    return false;
  trace_.absorb(kind);
  remark(actor(), "fault: {}", kind);
  travelled_.faults.insert(std::move(fault));
  return true;
}

// As many numbers are drawn whether or not the itinerary admits a fault.
Duration World::latency(Duration usual, std::uint64_t stall_odds) {
  Duration taken = chance_.between(usual / 4, usual * 2);
  if (chance_.one_in(stall_odds)) {
    const Duration stall = chance_.between(0ms, Duration(1ms) * (1 << chance_.below(14)));
    if (admits("stall")) taken += stall;
  }

  const auto demoted = demoted_.find(running_);
  if (demoted == demoted_.end()) return taken;
  if (chance_.one_in(2))
    taken *= demoted->second.slowness;  // A request can land in time, and its answer be late.
  if (--demoted->second.requests == 0) demoted_.erase(demoted);
  return taken;
}

// Code takes no time here, so a fiber's priority shows in when its requests complete.
void World::demote() {
  if (running_.first == nullptr || !chance_.one_in(odds_.demotion)) return;
  const Demotion demotion{16LL << chance_.below(4), chance_.between(2, 8)};
  if (admits("demotion")) demoted_[running_] = demotion;
}

void World::narrate(std::string_view who, const WriteOp& landed) {
  if (!options_.narrate) return;
  for (const std::string& line : options_.narrate(landed)) remark(who, "{}", line);
}

Process& World::start(Host& host, std::string name, Main main) {
  living_.push_back(
      processes_.emplace_back(std::make_unique<Process>(host, std::move(name), std::move(main))).get());
  return *living_.back();
}

void World::bury_the_dead() {
  std::erase_if(living_, [](Process* process) {
    if (process->alive()) return false;
    process->bury();
    return true;
  });
}

bool World::run_a_fiber() {
  if (preferred_ != nullptr && preferred_->can_run()) {
    run_fiber(*preferred_, 0);
    return true;
  }
  auto ready = living_ | std::views::filter([](Process* process) { return process->can_run(); });
  const auto count = static_cast<std::uint64_t>(std::ranges::distance(ready));
  if (count == 0) return false;
  Process& process = **std::ranges::next(ready.begin(), static_cast<std::ptrdiff_t>(schedule_.below(count)));
  const std::size_t runnable = process.scheduler().runnable();
  const std::size_t position = schedule_.one_in(queue_jump_odds_) ? schedule_.below(runnable) : 0;
  trace_.absorb(runnable << 16 | position);
  run_fiber(process, position);
  return true;
}

void World::run_fiber(Process& process, std::size_t position) {
  running_ = {&process, process.scheduler().runnable_at(position)};
  process.step(position);
  running_ = {};
}

void World::begin_instant() {
  const auto& reseeds = options_.itinerary.reseeds;
  const auto later = reseeds.upper_bound(elapsed_);
  workload_epoch_ = SeededRandom::mix(static_cast<std::uint64_t>(elapsed_.count()));
  chance_epoch_ =
      workload_epoch_ ^ (later == reseeds.begin() ? 0 : SeededRandom::mix(std::prev(later)->second));
}

bool World::advance_time() {
  Duration next = events_.empty() ? Duration::max() : events_.begin()->first;
  for (Process* process : living_) next = std::min(next, process->next_wake());
  if (next == Duration::max()) return false;
  if (next > elapsed_) {
    elapsed_ = next;
    begin_instant();
  }

  while (!events_.empty() && events_.begin()->first <= elapsed_) events_.extract(events_.begin()).mapped()();
  for (Process* process : living_) process->scheduler().fire_timers();
  return true;
}

}  // namespace restante::sim
