#pragma once

#include "io/network.h"
#include "io/programs.h"

namespace restante {

// The standard input and output of a running program. end_writing() closes its input. The destructor closes
// both, and suspends for the moment that the program then takes to end.
class ChildProcess : public Stream {
 public:
  // Closes both, and waits. Exit::output is what it has written to standard error.
  virtual Result<Programs::Exit> finish(Instant deadline) = 0;
};

// For programs that are talked to, or whose output can have any size.
class ChildProcesses : public Port {
 public:
  // With no shell in between, and as the user who has started this process. Errc::not_found if there is no
  // such program.
  virtual Result<std::unique_ptr<ChildProcess>> start(const std::vector<std::string>& arguments) = 0;
};

}  // namespace restante
