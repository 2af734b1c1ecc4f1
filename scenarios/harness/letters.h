#pragma once

#include <map>
#include <string>

#include "io/result.h"

namespace restante::scenarios {

// The messages of one run. Each is unlike any other, ends in CRLF, and has lines that begin with dots.
class Letters {
 public:
  // Returns the number of a new one, which is `wanted` if that is free.
  std::uint64_t write(std::uint64_t wanted = 0);
  const std::string& text(std::uint64_t number) const { return texts_.at(number); }
  // Which one has come back. A violation unless it is that one byte for byte, behind any trace fields.
  Result<std::uint64_t> identify(std::string_view stored) const;

 private:
  std::map<std::uint64_t, std::string> texts_;
};

}  // namespace restante::scenarios
