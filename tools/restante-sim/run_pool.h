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

  RunPool() = default;
  ~RunPool();

  std::size_t running() const { return children_.size(); }
  Result<void> start(const Run& run);
  Finished wait();  // For any one of those that are running.

 private:
  struct Child {
    Run run;
    int report = -1;  // A file in memory.
  };

  std::map<pid_t, Child> children_;
};

}  // namespace restante::simulator
