#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "io/clock.h"

namespace restante::wire {

// A moment, and the zone that it was given in.
struct DateTime {
  static auto fields(auto& self) { return std::tie(self.utc, self.offset); }
  static DateTime at(WallTime time) { return {.utc = std::chrono::floor<std::chrono::seconds>(time)}; }
  bool operator==(const DateTime&) const = default;
  std::chrono::sys_days local_day() const { return std::chrono::floor<std::chrono::days>(utc + offset); }

  std::chrono::sys_seconds utc;
  std::chrono::minutes offset{};
};

// "04-Feb-2024 09:05:00 +0100". Clients also write the day as "4" and as " 4".
std::optional<DateTime> parse_imap_date_time(std::string_view text);
std::string imap_date_time(const DateTime& time);

// "Sun, 04 Feb 2024 09:05:00 +0100", as RFC 5322 has it.
std::string header_date_time(const DateTime& time);

}  // namespace restante::wire
