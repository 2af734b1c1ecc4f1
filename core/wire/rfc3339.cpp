#include "core/wire/rfc3339.h"

#include <fmt/format.h>

#include "io/text.h"

namespace restante::wire {
namespace {

namespace chrono = std::chrono;

// Takes up to `width` digits, and then `separator`.
std::optional<int> take_number(std::string_view& text, std::size_t width, int most,
                               std::string_view separator = "") {
  const std::string_view digits = text.substr(0, std::min(width, text.find_first_not_of("0123456789")));
  const std::optional<std::uint16_t> number = parse_number<std::uint16_t>(digits);
  text.remove_prefix(digits.size());
  if (!number || *number > most || !take_prefix(text, separator)) return std::nullopt;
  return *number;
}

std::optional<chrono::minutes> parse_zone(std::string_view text) {
  if (equals_ignoring_case(text, "Z")) return 0min;
  const bool is_west = take_prefix(text, "-");
  if ((!is_west && !take_prefix(text, "+")) || text.size() < 2) return std::nullopt;
  const std::optional<int> hours = take_number(text, 2, 23);
  const bool has_minutes = take_prefix(text, ":") || !text.empty();
  if (has_minutes && text.size() != 2) return std::nullopt;
  const std::optional<int> minutes = has_minutes ? take_number(text, 2, 59) : 0;
  if (!hours || !minutes || !text.empty()) return std::nullopt;
  return (is_west ? -1 : 1) * (*hours * 1h + *minutes * 1min);
}

std::optional<DateTime> parse(std::string_view text) {
  const std::optional<int> year = take_number(text, 4, 9999, "-");
  const std::optional<int> month = take_number(text, 2, 12, "-");
  const std::optional<int> day = take_number(text, 2, 31, "T");
  const std::optional<int> hour = take_number(text, 2, 23, ":");
  const std::optional<int> minute = take_number(text, 2, 59, ":");
  const std::optional<int> second = take_number(text, 2, 60);
  if (take_prefix(text, ".")) text.remove_prefix(std::min(text.size(), text.find_first_not_of("0123456789")));
  const std::optional<chrono::minutes> zone = parse_zone(trim(text));
  if (!year || !month || !day || !hour || !minute || !second || !zone) return std::nullopt;
  const auto date = chrono::year(*year) / *month / *day;
  if (!date.ok()) return std::nullopt;
  // A leap second stays in its minute, and so in its year.
  const auto utc = chrono::sys_days(date) + *hour * 1h + *minute * 1min + std::min(*second, 59) * 1s - *zone;
  const int year_in_utc{chrono::year_month_day(chrono::floor<chrono::days>(utc)).year()};
  if (year_in_utc < 0 || year_in_utc > 9999) return std::nullopt;
  return DateTime{utc, *zone};
}

}  // namespace

std::string rfc3339(WallTime time) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss clock(time - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count());
}

Result<DateTime> parse_rfc3339(std::string_view text) {
  if (const std::optional<DateTime> parsed = parse(trim(text))) return *parsed;
  return fail(
      Errc::invalid,
      fmt::format("{:?} is not a time such as 2030-01-31T09:00:00Z or 2030-01-31T10:00:00+01:00", text));
}

}  // namespace restante::wire
