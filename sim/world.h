#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/scheduler.h"
#include "sim/seeded_random.h"
#include "sim/sites.h"
#include "sim/trace.h"

namespace restante::sim {

class Host;
class Process;
class RadosCluster;

// How often each fault strikes, as "one in N"; 0 is never. A scenario may change them at any time.
struct FaultOdds {
  std::uint64_t disk_error = 0;
  std::uint64_t disk_stall = 0;
  std::uint64_t connection_reset = 0;
  std::uint64_t network_stall = 0;
  std::uint64_t rados_timeout = 0;
  std::uint64_t rados_stall = 0;
  std::uint64_t fault_point = 0;  // Each seed arms about half of the points.
};

struct Tally {
  // Through an ObservedStore. sync() is none: on RADOS it sends nothing.
  std::uint64_t object_operations = 0;
  std::uint64_t crashes = 0;  // Processes that were killed, also by a power cut.
  std::uint64_t strikes = 0;  // Calls by Process::after_steps().
};

struct RunOptions {
  std::uint64_t seed = 0;
  std::string ignored_site;  // See Sites.
  Trace::Reader reader;
};

// Hosts, a network and a RADOS cluster on one thread, in virtual time. A run is a function of its
// options. Code takes no time: the clock moves only when every fiber waits, and then to the next event.
class World : Pinned {
 public:
  using Main = std::function<Result<void>(Process&)>;

  explicit World(const RunOptions& options);
  ~World();

  // Runs `director` in a process on a host of its own until it returns, then ends every process.
  // Fails if it does, if anyone calls report(), or if the run gets stuck.
  Result<void> run(const Main& director);

  // A check has failed: ends the run.
  void report(std::string failure);

  Host& add_host(std::string name);
  Host* find_host(std::string_view name);
  RadosCluster& rados() { return *rados_; }

  Duration elapsed() const { return elapsed_; }
  // `event` runs outside any fiber, so it cannot suspend.
  void after(Duration delay, Task event);

  // Separate streams, so that a change in one kind of choice leaves the others as they were.
  Random& workload() { return workload_; }
  Random& chance() { return chance_; }

  FaultOdds& odds() { return odds_; }
  // Around `usual`, except for one stall in `stall_odds`, which lasts up to some seconds.
  Duration latency(Duration usual, std::uint64_t stall_odds);

  Tally& tally() { return tally_; }
  Sites& sites() { return sites_; }
  Trace& trace() { return trace_; }

  template <class... Args>
  void note(std::string_view who, fmt::format_string<Args...> format, Args&&... args) {
    trace_.record(elapsed_, who, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  friend class Host;

  Process& start(Host& host, std::string name, Main main);
  void bury_the_dead();
  bool run_a_fiber();
  bool advance_time();

  SeededRandom workload_;
  SeededRandom chance_;
  SeededRandom schedule_;
  std::uint64_t queue_jump_odds_;  // How often a fiber other than the longest-waiting one runs next.
  std::uint64_t point_seed_;
  FaultOdds odds_;
  Tally tally_;
  Sites sites_;
  Trace trace_;

  Duration elapsed_{};
  std::multimap<Duration, Task> events_;
  std::optional<Result<void>> outcome_;

  std::unique_ptr<RadosCluster> rados_;
  std::vector<std::unique_ptr<Host>> hosts_;
  std::vector<std::unique_ptr<Process>> processes_;  // All that ever ran: handles stay valid.
  std::vector<Process*> living_;
};

}  // namespace restante::sim
