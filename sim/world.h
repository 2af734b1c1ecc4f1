#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/object_store.h"
#include "io/scheduler.h"
#include "sim/itinerary.h"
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
  // At a probe, which marks a rare path, the fiber loses its priority. Its next few requests then take as
  // long as whole operations of others.
  std::uint64_t demotion = 0;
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
  Itinerary itinerary;
  // For the reader: what a write that has landed means, in lines.
  std::function<std::vector<std::string>(const WriteOp&)> narrate;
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

  // From now on its fibers run as soon as they can, in turn. So it can take steps that change nothing else.
  void give_precedence(Process& process) { preferred_ = &process; }

  // A check has failed: ends the run.
  void report(std::string failure);

  Host& add_host(std::string name);
  Host* find_host(std::string_view name);
  RadosCluster& rados() { return *rados_; }

  Duration elapsed() const { return elapsed_; }
  // `event` runs outside any fiber, so it cannot suspend.
  void after(Duration delay, Task event);

  // Separate streams, which begin anew at every instant. So a change in one kind of choice, or at one time,
  // leaves the others as they were.
  Random& workload() { return workload_; }
  Random& chance() { return chance_; }

  // A director asks before each step of an actor that the run could do without, and may be told to leave it
  // out. Both wait for the time that the itinerary names, and begin workload() anew.
  bool takes_step(std::string_view actor);
  void begin_phase(std::string_view name);
  const Itinerary& itinerary() const { return travelled_; }  // So far.

  // For the reader: whose work the calling fiber does. That is its process, until it names an actor.
  void act_as(std::string_view actor);
  std::string actor() const;

  std::uint64_t seed() const { return options_.seed; }
  FaultOdds& odds() { return odds_; }
  // Whether a fault of that kind strikes now: by chance, unless the itinerary rules it out.
  bool strikes(std::string_view kind, std::uint64_t odds) { return chance_.one_in(odds) && admits(kind); }
  bool admits(std::string_view kind);
  // Around `usual`, except for one stall in `stall_odds`, which lasts up to some seconds.
  Duration latency(Duration usual, std::uint64_t stall_odds);

  Tally& tally() { return tally_; }
  Sites& sites() { return sites_; }
  Trace& trace() { return trace_; }

  template <class... Args>
  void note(std::string_view who, fmt::format_string<Args...> format, Args&&... args) {
    trace_.record(elapsed_, who, fmt::format(format, std::forward<Args>(args)...));
  }

  // For what is too frequent to be put into words unless someone reads them.
  template <class... Args>
  void remark(std::string_view who, fmt::format_string<Args...> format, Args&&... args) {
    if (trace_.has_reader()) trace_.show(elapsed_, who, fmt::format(format, std::forward<Args>(args)...));
  }
  void narrate(std::string_view who, const WriteOp& landed);

 private:
  friend class Host;
  friend class Process;

  using FiberId = std::pair<const Process*, std::uint64_t>;
  struct Demotion {
    std::int64_t slowness = 1;
    std::uint64_t requests = 0;  // That it still lasts for.
  };

  Process& start(Host& host, std::string name, Main main);
  void bury_the_dead();
  bool run_a_fiber();
  void run_fiber(Process& process, std::size_t position);
  bool advance_time();

  void begin_instant();
  bool keep_to(std::string_view name, const std::map<std::string, Duration>& planned,
               std::map<std::string, Duration>& travelled, bool is_optional);
  void demote();

  RunOptions options_;
  Itinerary travelled_;
  std::map<std::string, std::uint64_t, std::less<>> steps_taken_;  // By actor.
  std::uint64_t workload_epoch_ = 0;
  std::uint64_t chance_epoch_ = 0;
  EpochRandom workload_;
  EpochRandom chance_;
  EpochRandom schedule_;
  std::uint64_t queue_jump_odds_;  // How often a fiber other than the longest-waiting one runs next.
  std::uint64_t point_seed_;
  FaultOdds odds_;
  Tally tally_;
  Sites sites_;
  Trace trace_;

  Process* preferred_ = nullptr;
  Duration elapsed_{};
  std::multimap<Duration, Task> events_;
  std::optional<Result<void>> outcome_;

  std::unique_ptr<RadosCluster> rados_;
  std::vector<std::unique_ptr<Host>> hosts_;
  std::vector<std::unique_ptr<Process>> processes_;  // All that ever ran: handles stay valid.
  std::vector<Process*> living_;
  FiberId running_;  // No process between fibers.
  std::map<FiberId, Demotion> demoted_;
  std::map<FiberId, std::string> actors_;
};

}  // namespace restante::sim
