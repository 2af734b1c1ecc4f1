#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/clock.h"
#include "io/result.h"

namespace restante {

// Other programs on this machine.
class Programs : public Port {
 public:
  static constexpr std::size_t max_output = 64UZ << 10;

  struct Exit {
    int status = 0;      // 128 + N for a program that signal N ended.
    std::string output;  // The first `max_output` bytes of standard output and error.
  };

  // Runs `arguments[0]` with no shell in between and suspends until it ends.
  //   Errc::not_found             There is no such program.
  //   Errc::timed_out, cancelled  It was killed, and may have done any part of its work.
  virtual Result<Exit> run(const std::vector<std::string>& arguments, std::string_view input,
                           Instant deadline) = 0;
};

}  // namespace restante
