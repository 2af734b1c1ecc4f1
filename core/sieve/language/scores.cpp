// RFC 5235.

#include "core/sieve/language/language.h"

namespace restante::sieve {
namespace {

// The first field counts, since a filter adds its own above any that the sender has forged.
Result<std::optional<std::string>> read_place(Run& run, const Score::Place& place) {
  TRY(run.work.spend(4 * run.header->bytes().size()));
  if (!run.header->has(place.field)) return std::nullopt;
  std::string value = run.header->first(place.field).text();
  if (place.pattern.empty()) return value;
  const Regex regex = TRY(Regex::compile(place.pattern, false));
  std::vector<std::string> groups;
  TRY(run.work.spend_on(regex.work_per_byte() * (20'000 + value.size()),
                        [&] { regex.is_in({value}, &groups); }));
  return groups.empty() ? std::nullopt : std::optional(groups[groups.size() > 1 ? 1 : 0]);
}

std::optional<double> decimal_in(const std::optional<std::string>& text) {
  std::string_view digits = text ? std::string_view(*text) : "";
  take_prefix(digits, "+");
  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, std::chars_format::fixed);
  const bool is_number =
      error == std::errc() && end == digits.end() && std::ranges::none_of(digits, is_letter);
  return is_number ? std::optional(number) : std::nullopt;
}

// From 0 to 1, or none if the message has not been tested. `worst` is the result that stands for 1.
Result<std::optional<double>> certainty_of(Run& run, const Score& score, std::uint32_t worst) {
  const std::optional<std::string> verdict = TRY(read_place(run, score.verdict));
  if (!verdict) return std::nullopt;
  if (!score.words.empty()) {
    const auto word = score.words.find(*verdict);
    if (word == score.words.end() || word->second == 0) return std::nullopt;
    return static_cast<double>(word->second - 1) / (worst - 1);
  }
  const std::optional<double> value =
      score.counts_characters ? static_cast<double>(verdict->size()) : decimal_in(verdict);
  const std::optional<double> highest = score.highest_place.field.empty()
                                            ? score.highest
                                            : decimal_in(TRY(read_place(run, score.highest_place)));
  if (!value || !highest || *highest <= 0) return std::nullopt;
  return std::clamp(*value / *highest, 0.0, 1.0);
}

Result<bool> test_score(Run& run, const Node& node) {
  constexpr double rounding = 0.001;
  const bool is_spam = node.definition->name == "spamtest";
  const std::uint32_t worst = is_spam ? 10 : 5;
  const std::optional<double> certainty =
      TRY(certainty_of(run, is_spam ? run.options.spam : run.options.virus, worst));
  double result = 0;
  if (certainty) result = node.has("percent") ? *certainty * 100 : 1 + *certainty * (worst - 1);
  return run.match(node, [&](Matcher& matcher) {
    if (!certainty && matcher.is_counting()) return Result<void>();
    return matcher.offer(std::to_string(static_cast<int>(result + rounding)));
  });
}

}  // namespace

Definitions score_definitions() {
  return {
      {.name = "spamtest",
       .capability = "spamtest",
       .tags = comparison_tags() + Tags{{"percent", {}, "spamtestplus"}},
       .parameters = {a_string},
       .test = test_score},
      {.name = "virustest",
       .capability = "virustest",
       .tags = comparison_tags(),
       .parameters = {a_string},
       .test = test_score},
  };
}

}  // namespace restante::sieve
