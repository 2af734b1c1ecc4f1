#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <vector>

#include "real/posix.h"

namespace restante::real {

struct Pipe {
  static Result<Pipe> open();

  Descriptor reading;
  Descriptor writing;
};

// It blocks. The program gets `streams` as its standard input, output and error, and our real user.
Result<pid_t> spawn_program(std::vector<std::string> arguments, const std::array<int, 3>& streams);
Result<Descriptor> handle_of(pid_t child);  // Readable once it has ended.
int exit_status_in(int wait_status);        // See Programs::Exit.

}  // namespace restante::real
