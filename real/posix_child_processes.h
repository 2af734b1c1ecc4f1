#pragma once

#include "io/child_processes.h"
#include "real/loop.h"

namespace restante::real {

// The process must ignore SIGPIPE.
class PosixChildProcesses final : public ChildProcesses {
 public:
  explicit PosixChildProcesses(Loop& loop) : loop_(loop) {}

  Result<std::unique_ptr<ChildProcess>> start(const std::vector<std::string>& arguments) override;

 private:
  Loop& loop_;
};

}  // namespace restante::real
