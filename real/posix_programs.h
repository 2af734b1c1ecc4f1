#pragma once

#include "io/programs.h"
#include "real/loop.h"

namespace restante::real {

class PosixPrograms final : public Programs {
 public:
  explicit PosixPrograms(Loop& loop) : loop_(loop) {}

  Result<Exit> run(const std::vector<std::string>& arguments, std::string_view input,
                   Instant deadline) override;

 private:
  Loop& loop_;
};

}  // namespace restante::real
