#pragma once

#include <sys/types.h>

#include <map>

#include "tools/restante-sim/run.h"

namespace restante::simulator {

// Makes each run in a child process, so that one that crashes or hangs is a failure like any other.
class RunPool : Pinned {
 public:
  struct Finished {
    Run run;
    Outcome outcome;
  };

  explicit RunPool(unsigned jobs) : jobs_(jobs) {}
  ~RunPool();

  std::size_t running() const { return children_.size(); }
  Result<void> start(const Run& run);
  bool has_room() const { return running() < jobs_; }
  Finished wait();  // For any one of those that are running.

  // Starts what `next` gives until it gives nothing, or a run is `sought`. Returns the first such.
  Result<std::optional<Finished>> search(const std::function<std::optional<Run>()>& next,
                                         const std::function<bool(const Finished&)>& sought);

 private:
  struct Child {
    Run run;
    int report = -1;  // A file in memory.
  };

  unsigned jobs_;
  std::map<pid_t, Child> children_;
};

// Counts real time.
class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
  }

 private:
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

double cpu_seconds();  // Of this process, and of the runs that have ended.

inline bool has_failed(const RunPool::Finished& finished) { return finished.outcome.failure.has_value(); }

}  // namespace restante::simulator
