#pragma once

#include <optional>
#include <span>

#include "core/sieve/patterns.h"
#include "core/sieve/work.h"

namespace restante::sieve {

// A test's comparator and match type.
struct Comparison {
  enum class Comparator : std::uint8_t { ascii_casemap, octet, ascii_numeric };
  enum class Type : std::uint8_t { is, contains, matches, regex, value, count };
  enum class Relation : std::uint8_t { eq, ne, gt, ge, lt, le };

  bool ignores_case() const { return comparator == Comparator::ascii_casemap; }

  Comparator comparator = Comparator::ascii_casemap;
  Type type = Type::is;
  Relation relation = Relation::eq;
  std::vector<Regex> regexes;  // Of the first keys, if the compiler has kept them.
};

// For making a Matcher with them. Errc::too_large if there are too many.
Result<void> spend_on_keys(const Comparison& comparison, std::span<const std::string> keys, Work& work);

// Compares the values that it is offered with some keys, until one matches. It borrows what it is made with.
class Matcher {
 public:
  Matcher(const Comparison& comparison, std::vector<std::string> keys, Work& work, bool keeps_values);

  Result<void> offer(std::string_view value) { return offer(Window{value}); }
  Result<void> offer(const Window& window);
  bool is_counting() const { return comparison_.type == Comparison::Type::count; }
  bool has_matched() const { return has_matched_; }
  Result<bool> finish();

  std::vector<std::string>& values() { return values_; }  // For ${0} and on. Empty if they are to stay.

 private:
  Result<void> compare(const Window& window);
  Result<std::uint64_t> prepare(std::size_t key, std::optional<Regex>& regex);
  bool matches(std::size_t key, const Window& folded, const Window& original);

  const Comparison& comparison_;
  std::vector<std::string> keys_;
  std::vector<Glob> globs_;
  std::vector<Regex> regexes_;  // Of the keys after those that the comparison has.
  Work& work_;
  bool keeps_values_;
  bool has_matched_ = false;
  std::uint64_t count_ = 0;
  std::vector<std::string> values_;
};

}  // namespace restante::sieve
