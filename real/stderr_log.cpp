#include "real/stderr_log.h"

#include <fmt/chrono.h>

#include <cstdio>

namespace restante::real {

void StderrLog::write(Level level, std::string_view event, Fields fields) {
  // One call, so that the lines of several loops do not mix. A log that cannot be written stops no mail.
  (void)std::fputs(format(clock_.wall(), level, event, fields).c_str(), stderr);
}

std::string StderrLog::format(WallTime time, Level level, std::string_view event, Fields fields) {
  std::string line = fmt::format(
      "time={:%FT%T}.{:03}Z level={} event={}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)),
      time.time_since_epoch() % 1s / 1ms, level == Level::info ? "info" : "warning", event);
  for (const Field& field : fields) line += fmt::format(" {}={:?}", field.name, field.value);
  return line + '\n';
}

}  // namespace restante::real
