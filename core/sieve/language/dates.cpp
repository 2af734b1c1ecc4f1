// RFC 5260. The local zone is UTC, so that every server gives the same result.

#include <fmt/core.h>

#include "core/mime/date.h"
#include "core/mime/tokens.h"
#include "core/sieve/language/language.h"

namespace restante::sieve {
namespace {

std::optional<std::chrono::minutes> parse_zone(std::string_view text) {
  if (text.size() != 5 || (text.front() != '+' && text.front() != '-')) return std::nullopt;
  const std::optional<unsigned> digits = parse_number<unsigned>(text.substr(1));
  if (!digits) return std::nullopt;
  const std::chrono::minutes offset(*digits / 100 * 60 + *digits % 100);
  return text.front() == '-' ? -offset : offset;
}

std::optional<std::string> date_part(const wire::DateTime& time, const std::string& part) {
  constexpr int julian_day_of_epoch = 40'587;
  const std::chrono::sys_days day = time.local_day();
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time.utc + time.offset - day);
  const auto minutes = std::chrono::abs(time.offset).count();
  const std::string zone =
      fmt::format("{}{:02}{:02}", time.offset < 0min ? '-' : '+', minutes / 60, minutes % 60);
  const std::string ymd =
      fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
  const std::string hms = fmt::format("{:02}:{:02}:{:02}", clock.hours().count(), clock.minutes().count(),
                                      clock.seconds().count());
  const std::map<std::string_view, std::string> parts{
      {"year", ymd.substr(0, 4)},
      {"month", ymd.substr(5, 2)},
      {"day", ymd.substr(8)},
      {"date", ymd},
      {"julian", std::to_string(day.time_since_epoch().count() + julian_day_of_epoch)},
      {"hour", hms.substr(0, 2)},
      {"minute", hms.substr(3, 2)},
      {"second", hms.substr(6)},
      {"time", hms},
      {"iso8601", ymd + 'T' + hms + (minutes == 0 ? "Z" : zone.substr(0, 3) + ':' + zone.substr(3))},
      {"std11", wire::header_date_time(time)},
      {"zone", zone},
      {"weekday", std::to_string(std::chrono::weekday(day).c_encoding())}};
  const auto found = parts.find(to_lower(part));
  return found == parts.end() ? std::nullopt : std::optional(found->second);
}

// An unknown part or zone matches nothing, as in Dovecot, whose users' scripts may have either.
Result<bool> match_date(Run& run, const Node& node, std::optional<wire::DateTime> time) {
  TRY(run.work.spend(20 * Work::step));
  const std::optional<std::chrono::minutes> zone = parse_zone(TRY(run.tag_text(node, "zone", "+0000")));
  const std::string part = TRY(run.text(node.arguments[node.arguments.size() - 2]));
  if (time && zone && !node.has("originalzone")) time->offset = *zone;
  const std::optional<std::string> value = time && zone ? date_part(*time, part) : std::nullopt;
  return run.match(node, [&](Matcher& matcher) { return value ? matcher.offer(*value) : Result<void>(); });
}

// A sort makes the best of any text, but here a date that is not written as one matches nothing.
std::optional<wire::DateTime> parse_written_date(std::string_view text) {
  static const Regex shape =
      Regex::compile(
          "^ *([a-z]{3} *,)? *[0-9]{1,2} +[a-z]{3,} +([1-9][0-9])?[0-9]{2} +[0-9]{1,2} *[:.] *[0-9]{2}", true)
          .value();
  std::string bare;
  for (std::string_view rest = text; !rest.empty();) {
    bare.append(mime::take_atom(rest, "")) += ' ';
    mime::skip_comments(rest);
  }
  return shape.is_in({bare}) ? mime::parse_date(text) : std::nullopt;
}

Result<bool> test_date(Run& run, const Node& node) {
  const std::vector<std::string> name = TRY(run.texts(node.arguments.front()));
  const std::vector<Header::Field> fields = TRY(chosen_fields(run, node, *run.header, name));
  const std::string value = fields.empty() ? "" : fields.front().value();
  TRY(run.work.spend(16 * value.size()));
  return match_date(run, node, parse_written_date(value.substr(value.rfind(';') + 1)));
}

Result<bool> test_currentdate(Run& run, const Node& node) {
  return match_date(run, node, wire::DateTime::at(run.situation.now));
}

}  // namespace

Definitions date_definitions() {
  const Tags tags = comparison_tags() + Tags{{"zone", a_string, "", "zone"}};
  return {
      {.name = "date",
       .capability = "date",
       .tags = tags + index_tags("index") + Tags{{"originalzone", {}, "", "zone"}},
       .parameters = {a_string, a_string, a_list},
       .test = test_date,
       .check = check_index},
      {.name = "currentdate",
       .capability = "date",
       .tags = tags,
       .parameters = {a_string, a_list},
       .test = test_currentdate},
  };
}

}  // namespace restante::sieve
