#include "core/admin/moment.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/wire/rfc3339.h"
#include "io/text.h"

namespace restante::admin {
namespace {

std::string_view leading_digits(std::string_view text) {
  return text.substr(0, text.find_first_not_of("0123456789"));
}

Duration fraction_of(std::string_view time) {
  take_until(time, '.');
  std::string microseconds(leading_digits(time));
  microseconds.resize(6, '0');
  return Duration(parse_number<std::uint32_t>(microseconds).value_or(0));
}

}  // namespace

Result<WallTime> parse_moment(std::string_view name, std::string_view given, WallTime now) {
  const std::map<std::string_view, Duration> units{{"s", 1s}, {"m", 1min}, {"min", 1min},
                                                   {"h", 1h}, {"d", 24h},  {"w", 24h * 7}};
  const std::string_view digits = leading_digits(given);
  const auto count = parse_number<std::uint32_t>(digits);
  if (const auto unit = units.find(trim(given.substr(digits.size())));
      count && *count <= 1'000'000 && unit != units.end())
    return std::max(now - *count * unit->second, WallTime());

  constexpr std::size_t date_length = 10;
  std::string text(given);
  if (text.size() == date_length) text += " 00:00:00";
  // As the console shows times.
  if (text.size() == std::string_view("2027-01-31 14:00:00").size() && text[date_length] == ' ')
    text.replace(date_length, 1, "T") += 'Z';
  const Result<wire::DateTime> time = wire::parse_rfc3339(text);
  if (time) return time->utc + fraction_of(given);
  return fail(Errc::invalid, fmt::format("{} must be an age such as 30m, 2h or 3d, a date such as "
                                         "2027-01-31, or a time such as 2027-01-31T14:00:00+01:00",
                                         name));
}

std::string exact_time(WallTime time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  std::string text = wire::rfc3339(second);
  return time == second ? text : text.insert(text.size() - 1, fmt::format(".{:06}", (time - second).count()));
}

}  // namespace restante::admin
