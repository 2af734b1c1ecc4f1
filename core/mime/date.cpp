#include "core/mime/date.h"

#include <array>

#include "core/mime/tokens.h"
#include "io/clock.h"
#include "io/text.h"

namespace restante::mime {
namespace {

constexpr std::array<std::string_view, 12> month_names = {"JAN", "FEB", "MAR", "APR", "MAY", "JUN",
                                                          "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"};
constexpr std::array<std::pair<std::string_view, int>, 8> zone_names = {
    {{"EDT", -4}, {"EST", -5}, {"CDT", -5}, {"CST", -6}, {"MDT", -6}, {"MST", -7}, {"PDT", -7}, {"PST", -8}}};

class DateReader {
 public:
  explicit DateReader(std::string_view text) : text_(text) { skip_comments(text_); }

  std::optional<wire::DateTime> read() {
    while (!text_.empty() && is_valid_) {
      if (is_digit(text_.front())) {
        read_number(take_run(is_digit));
      } else if (is_letter(text_.front())) {
        read_name(to_upper(take_run(is_letter)));
      } else if (const char sign = text_.front(); take(sign) && time_ && (sign == '+' || sign == '-')) {
        read_offset(sign == '-' ? -1 : 1);
      }
    }
    const auto date = std::chrono::year(year_) / month_ / day_;
    if (!is_valid_ || year_ == 0 || month_ > 12 || day_ > 31 || !date.ok()) return std::nullopt;
    const std::chrono::minutes offset = offset_.value_or(named_offset_);
    return wire::DateTime{std::chrono::sys_days(date) + time_.value_or(0s) - offset, offset};
  }

 private:
  // Comments and white space may follow every token.
  std::string_view take_run(bool (*belongs)(char)) {
    const std::string_view run(text_.begin(), std::ranges::find_if_not(text_, belongs));
    text_.remove_prefix(run.size());
    skip_comments(text_);
    return run;
  }

  bool take(char c) {
    if (!take_prefix(text_, {&c, 1})) return false;
    skip_comments(text_);
    return true;
  }

  int value_of(std::string_view digits, int most) {
    const int value = parse_number<std::uint16_t>(digits).value_or(UINT16_MAX);
    is_valid_ = is_valid_ && value <= most;
    return is_valid_ ? value : 0;
  }

  void read_number(std::string_view digits) {
    if (!time_ && (text_.starts_with(':') || (year_ != 0 && day_ != 0 && text_.starts_with('.')))) {
      read_time(digits, text_.front());
    } else if (year_ != 0 && month_ == 0 && day_ == 0) {
      month_ = value_of(digits, 12);
    } else if (day_ == 0 && digits.size() <= 2) {
      day_ = value_of(digits, 31);
      is_valid_ = is_valid_ && day_ != 0;
    } else if (year_ == 0) {
      year_ = value_of(digits, 9999);
      if (year_ < 1000) year_ += year_ < 50 && digits.size() <= 2 ? 2000 : 1900;
    }
  }

  // A leap second stays in its minute, and so in its day.
  void read_time(std::string_view hour, char separator) {
    take(separator);
    time_ = value_of(hour, 23) * 1h + value_of(take_run(is_digit), 59) * 1min;
    if (take(separator)) *time_ += std::min(value_of(take_run(is_digit), 60), 59) * 1s;
  }

  void read_offset(int sign) {
    const std::string_view digits = take_run(is_digit);
    if (offset_ || digits.empty() || digits.size() > 4) return;
    int number = value_of(digits, 9999);
    if (digits.size() <= 2) number = 100 * number + (take(':') ? value_of(take_run(is_digit), 59) : 0);
    if (number % 100 < 60) offset_ = sign * (number / 100 * 1h + number % 100 * 1min);
  }

  void read_name(std::string_view name) {
    const auto* const month = std::ranges::find(month_names, name.substr(0, 3));
    if (month_ == 0 && month != month_names.end()) month_ = static_cast<int>(month - month_names.begin()) + 1;
    if (!time_) return;
    if (name == "AM" || name == "PM")
      time_ = *time_ >= 13h ? *time_ : *time_ % 12h + (name == "PM" ? 12h : 0h);
    for (const auto& [zone, hours] : zone_names) {
      if (name == zone) named_offset_ = hours * 1h;
    }
  }

  std::string_view text_;
  int year_ = 0;
  int month_ = 0;
  int day_ = 0;
  std::optional<std::chrono::seconds> time_;
  std::optional<std::chrono::minutes> offset_;
  std::chrono::minutes named_offset_{};
  bool is_valid_ = true;
};

}  // namespace

std::optional<wire::DateTime> parse_date(std::string_view value) { return DateReader(value).read(); }

}  // namespace restante::mime
