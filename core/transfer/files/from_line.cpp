#include "core/transfer/files/from_line.h"

#include <fmt/core.h>

#include "core/transfer/files/names.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

bool is_number(std::string_view word, std::size_t least, std::size_t most) {
  return word.size() >= least && word.size() <= most && std::ranges::all_of(word, is_digit);
}

bool is_month(std::string_view word) {
  return wire::parse_imap_date_time(fmt::format("01-{}-2000 00:00:00 +0000", word)).has_value();
}

// Such as "09:05:00", which dates have in any language and order.
bool has_time_of_day(std::string_view line) {
  const std::size_t colon = line.find(':');
  return colon < line.size() && colon + 6 <= line.size() && is_digit(line[colon - 1]) &&
         is_number(line.substr(colon + 1, 2), 2, 2) && line[colon + 3] == ':' &&
         is_number(line.substr(colon + 4, 2), 2, 2);
}

struct DateParts {
  // The sender comes first and can look like any part, so the last of each kind counts.
  void take(std::string_view word) {
    if (word.ends_with(',')) word.remove_suffix(1);
    if (is_number(word, 1, 2)) {
      (time.empty() ? day : year) = word;
    } else if (is_number(word, 4, 4)) {
      year = word;
    } else if ((word.starts_with('+') || word.starts_with('-')) && is_number(word.substr(1), 4, 4)) {
      zone = word;
    } else if (word == "GMT" || word == "UTC") {
      if (zone.empty()) zone = "+0000";
    } else if (word.contains(':') && is_digit(word.front())) {
      time = word;
    } else if (is_month(word)) {
      month = word;
    }
  }

  std::string_view day;
  std::string_view month;
  std::string_view year;
  std::string_view time;
  std::string_view zone;
};

}  // namespace

std::optional<wire::DateTime> date_in_from_line(std::string_view line, const LocalZone& zone) {
  const std::string words = collapse_spaces(line);
  DateParts parts;
  for (std::string_view rest = words; !rest.empty();) parts.take(take_until(rest, ' '));
  std::string_view century;
  if (parts.year.size() == 2) century = parts.year >= "70" ? "19" : "20";
  const std::string_view hour = take_until(parts.time, ':');
  const std::string_view minute = take_until(parts.time, ':');
  if (minute.empty()) return std::nullopt;
  std::optional<wire::DateTime> date = wire::parse_imap_date_time(
      fmt::format("{}-{}-{}{} {:0>2}:{}:{:0>2} {}", parts.day, parts.month, century, parts.year, hour, minute,
                  parts.time, parts.zone.empty() ? "+0000" : parts.zone));
  if (date && zone && parts.zone.empty()) {
    const std::chrono::seconds ahead = zone(std::chrono::local_seconds(date->utc.time_since_epoch()));
    date = {date->utc - ahead, std::chrono::duration_cast<std::chrono::minutes>(ahead)};
  }
  return date;
}

std::string from_line(const wire::DateTime& received) {
  const std::string date = wire::header_date_time({.utc = received.utc});  // Sun, 04 Feb 2024 09:05:00 +0000
  return fmt::format("From MAILER-DAEMON {} {} {:>2} {} {} +0000\n", date.substr(0, 3), date.substr(8, 3),
                     date[5] == '0' ? date.substr(6, 1) : date.substr(5, 2), date.substr(17, 8),
                     date.substr(12, 4));
}

bool begins_message(std::string_view text, bool follows_blank_line) {
  std::string_view line = take_line(text);
  if (!line.starts_with("From ")) return false;
  const bool has_date = date_in_from_line(line).has_value();
  if (text.starts_with(">From ")) take_line(text);  // The envelope of an earlier mbox.
  if (field_name_in(take_line(text)).empty()) return has_date && follows_blank_line && line.contains('@');
  if (has_date) return true;
  const bool has_time = has_time_of_day(line);
  line = trim(line.substr(4));
  const std::string_view sender = take_until(line, ' ');
  const bool is_envelope = sender.contains('@') || sender == "-" || sender == "MAILER-DAEMON";
  return follows_blank_line ? is_envelope || has_time || line.empty()
                            : is_envelope && (has_time || line.empty());
}

std::string_view field_name_in(std::string_view line) {
  const std::string_view name = line.substr(0, line.find(':'));
  const bool is_name = std::ranges::all_of(name, [](char c) { return c > ' ' && c < '\x7f'; });
  return is_name && name.size() < line.size() ? name : "";
}

bool needs_quoting(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of('>'), line.size())).starts_with("From ");
}

}  // namespace restante::transfer
