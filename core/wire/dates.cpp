#include "core/wire/dates.h"

#include <fmt/core.h>

#include <array>

#include "io/text.h"

namespace restante::wire {
namespace {

namespace chrono = std::chrono;

constexpr std::array<std::string_view, 12> months = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
constexpr std::array<std::string_view, 7> weekdays = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};

std::string spell(const DateTime& time, char separator) {
  const auto local = time.utc + time.offset;
  const auto midnight = chrono::floor<chrono::days>(local);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss clock(local - midnight);
  const auto zone = chrono::abs(time.offset).count();
  return fmt::format("{1:02}{0}{2}{0}{3:04} {4:02}:{5:02}:{6:02} {7}{8:02}{9:02}", separator,
                     unsigned{date.day()}, months.at(unsigned{date.month()} - 1), int{date.year()},
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     time.offset < 0min ? '-' : '+', zone / 60, zone % 60);
}

bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char wanted) {
    if (wanted == '+') return c == '+' || c == '-';
    return wanted == '0' ? is_digit(c) : wanted == '?' || c == wanted;
  });
}

}  // namespace

std::optional<DateTime> parse_imap_date_time(std::string_view text) {
  text = trim(text);
  const std::string full = (text.find('-') == 1 ? "0" : "") + std::string(text);
  if (!has_shape(full, "00-\?\?\?-0000 00:00:00 +0000")) return std::nullopt;
  const auto number = [&](std::size_t at, std::size_t digits = 2) {
    return *parse_number<std::uint16_t>(std::string_view(full).substr(at, digits));
  };
  const auto* const month = std::ranges::find_if(
      months, [&](std::string_view name) { return equals_ignoring_case(name, full.substr(3, 3)); });
  const auto date = chrono::year(number(7, 4)) / static_cast<int>(month - months.begin() + 1) / number(0);
  if (!date.ok() || number(12) > 23 || number(15) > 59 || number(18) > 60 || number(24) > 59) {
    return std::nullopt;
  }
  const auto offset = (full[21] == '-' ? -1 : 1) * (number(22) * 1h + number(24) * 1min);
  // A leap second stays in its minute, and so in its year.
  const auto time_of_day = number(12) * 1h + number(15) * 1min + std::min(number(18) * 1s, 59s);
  return DateTime{chrono::sys_days(date) + time_of_day - offset, offset};
}

std::string imap_date_time(const DateTime& time) { return spell(time, '-'); }

std::string header_date_time(const DateTime& time) {
  const chrono::weekday day(chrono::floor<chrono::days>(time.utc + time.offset));
  return fmt::format("{}, {}", weekdays.at(day.c_encoding()), spell(time, ' '));
}

}  // namespace restante::wire
