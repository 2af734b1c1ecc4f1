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
    : workload_(SeededRandom::mix(options.seed + 1)),
      chance_(workload_.next()),
      schedule_(workload_.next()),
      queue_jump_odds_(schedule_.below(4)),
      point_seed_(chance_.next()),
      sites_(options.ignored_site),
      trace_(options.reader),
      rados_(std::make_unique<RadosCluster>(*this)) {}

World::~World() = default;

Result<void> World::run(const Main& director) {
  std::set<std::string, std::less<>> armed;
  for (const std::string& point : faults::points()) {
    // By name, so that programs that link other points still agree on these.
    Trace coin(nullptr);
    coin.absorb(point);
    if (SeededRandom::mix(coin.hash() ^ point_seed_) % 2 == 0) armed.insert(point);
  }
  const faults::Arming arming([&](std::string_view point) {
    if (!armed.contains(point) || !chance_.one_in(odds_.fault_point)) return false;
    note("world", "fault point {} fires", point);
    return true;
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

Duration World::latency(Duration usual, std::uint64_t stall_odds) {
  if (chance_.one_in(stall_odds))
    return chance_.between(usual, Duration(1ms) * (1 << chance_.below(14)) + usual);
  return chance_.between(usual / 4, usual * 2);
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
  auto ready = living_ | std::views::filter([](Process* process) { return process->can_run(); });
  const auto count = static_cast<std::uint64_t>(std::ranges::distance(ready));
  if (count == 0) return false;
  Process& process = **std::ranges::next(ready.begin(), static_cast<std::ptrdiff_t>(schedule_.below(count)));
  const std::size_t runnable = process.scheduler().runnable();
  const std::size_t position = schedule_.one_in(queue_jump_odds_) ? schedule_.below(runnable) : 0;
  trace_.absorb(runnable << 16 | position);
  process.step(position);
  return true;
}

bool World::advance_time() {
  Duration next = events_.empty() ? Duration::max() : events_.begin()->first;
  for (Process* process : living_) next = std::min(next, process->next_wake());
  if (next == Duration::max()) return false;
  elapsed_ = std::max(elapsed_, next);

  while (!events_.empty() && events_.begin()->first <= elapsed_) events_.extract(events_.begin()).mapped()();
  for (Process* process : living_) process->scheduler().fire_timers();
  return true;
}

}  // namespace restante::sim
