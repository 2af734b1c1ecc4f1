#include "core/sieve/matcher.h"

#include <compare>

#include "core/sieve/options.h"
#include "io/text.h"

namespace restante::sieve {
namespace {

using Type = Comparison::Type;

constexpr std::uint64_t work_for_regex = 5000;
constexpr std::size_t most_regexes_of_a_test = 64;

// RFC 4790, section 9.1: the leading digits count, and a text without any is larger than all numbers.
std::strong_ordering compare_numbers(std::string_view a, std::string_view b) {
  const auto rank = [](std::string_view text) {
    std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    const bool is_infinite = digits.empty();
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    return std::tuple(is_infinite, digits.size(), digits);
  };
  return rank(a) <=> rank(b);
}

bool holds(Comparison::Relation relation, std::strong_ordering order) {
  using enum Comparison::Relation;
  if (std::is_eq(order)) return relation == eq || relation == ge || relation == le;
  return relation == ne ||
         (std::is_gt(order) ? relation == gt || relation == ge : relation == lt || relation == le);
}

}  // namespace

Result<void> spend_on_keys(const Comparison& comparison, std::span<const std::string> keys, Work& work) {
  std::size_t pieces = keys.size();
  for (const std::string& key : keys)
    pieces += comparison.type == Type::matches ? static_cast<std::size_t>(std::ranges::count(key, '*')) : 0;
  if (pieces > max_script_items) return fail(Errc::too_large, "this test has too many keys and wildcards");
  return work.spend(Work::step * pieces);
}

Matcher::Matcher(const Comparison& comparison, std::vector<std::string> keys, Work& work, bool keeps_values)
    : comparison_(comparison), keys_(std::move(keys)), work_(work), keeps_values_(keeps_values) {
  for (std::string& key : keys_) {
    if (comparison.ignores_case() && comparison.type != Type::regex) key = to_upper(key);
    if (comparison.type == Type::matches) globs_.emplace_back(key);
  }
}

Result<void> Matcher::offer(const Window& window) {
  if (window.offset == 0) ++count_;
  return is_counting() || has_matched_ ? work_.spend(1) : compare(window);
}

Result<bool> Matcher::finish() {
  if (is_counting()) TRY(compare({std::to_string(count_)}));
  return has_matched_;
}

Result<void> Matcher::compare(const Window& window) {
  TRY(work_.spend(Work::step + window.text.size()));
  const bool folds = comparison_.ignores_case() && comparison_.type != Type::regex;
  const std::string upper = folds ? to_upper(window.text) : "";
  const Window folded{folds ? upper : window.text, window.offset, window.is_last};
  for (std::size_t key = 0; key < keys_.size() && !has_matched_; ++key) {
    std::optional<Regex> regex;
    const std::uint64_t per_byte = TRY(prepare(key, regex));
    TRY(work_.spend_on(10 + keys_[key].size() + per_byte * window.text.size(), [&] {
      has_matched_ =
          regex ? regex->is_in(window, keeps_values_ ? &values_ : nullptr) : matches(key, folded, window);
    }));
  }
  return {};
}

// Returns the work for each byte of a value.
Result<std::uint64_t> Matcher::prepare(std::size_t key, std::optional<Regex>& regex) {
  if (comparison_.type != Type::regex) return globs_.empty() ? 1 : globs_[key].work_per_byte();
  if (key < comparison_.regexes.size()) return regex.emplace(comparison_.regexes[key]).work_per_byte();
  const std::size_t own = key - comparison_.regexes.size();
  if (own < regexes_.size()) return regex.emplace(regexes_[own]).work_per_byte();
  // Its text may be a sender's, so one that is malformed only matches nothing.
  Result<Regex> compiled = Regex::compile(keys_[key], comparison_.ignores_case());
  if (!compiled) TRY(work_.spend(work_for_regex * 1000));
  regex = compiled ? *std::move(compiled) : TRY(Regex::compile("a^", false));
  if (own == regexes_.size() && own < most_regexes_of_a_test) regexes_.push_back(*regex);
  TRY(work_.spend(work_for_regex * regex->work_per_byte()));
  return regex->work_per_byte();
}

bool Matcher::matches(std::size_t key, const Window& folded, const Window& original) {
  if (comparison_.type == Type::contains)
    return find_bytes(folded.text, keys_[key]) != std::string_view::npos;
  if (comparison_.type == Type::matches) {
    if (!globs_[key].matches(folded)) return false;
    if (keeps_values_) values_ = globs_[key].wildcards_in(original.text);
    return true;
  }
  // No key is longer than a window, so the first decides.
  return folded.offset == 0 &&
         holds(comparison_.relation, comparison_.comparator == Comparison::Comparator::ascii_numeric
                                         ? compare_numbers(folded.text, keys_[key])
                                         : folded.text <=> std::string_view(keys_[key]));
}

}  // namespace restante::sieve
