#pragma once

#include <string>

#include "io/clock.h"
#include "io/log.h"

namespace restante::real {

// One line for each event, in logfmt: time=... level=... event=... name="value".
class StderrLog final : public Log {
 public:
  explicit StderrLog(Clock& clock) : clock_(clock) {}

  void write(Level level, std::string_view event, Fields fields) override;

  static std::string format(WallTime time, Level level, std::string_view event, Fields fields);

 private:
  Clock& clock_;
};

}  // namespace restante::real
