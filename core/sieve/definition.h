#pragma once

#include "core/sieve/script.h"

// How a command or a test tells the compiler what it takes, and a run what it does.
namespace restante::sieve {

class Run;

struct Parameter {
  enum class Shape : std::uint8_t { none, number, string, list };

  Shape shape = Shape::none;
  Check check = nullptr;     // For each string: by the compiler if it is constant, and else by the run.
  bool is_constant = false;  // It cannot refer to variables.
};

inline constexpr Parameter a_number{Parameter::Shape::number};
inline constexpr Parameter a_string{Parameter::Shape::string};
inline constexpr Parameter a_list{Parameter::Shape::list};
constexpr Parameter a_string_with(Check check) { return {Parameter::Shape::string, check}; }
constexpr Parameter a_list_with(Check check) { return {Parameter::Shape::list, check}; }
constexpr Parameter a_constant(Check check = nullptr) { return {Parameter::Shape::string, check, true}; }

struct Tag {
  std::string_view name;
  Parameter parameter;
  std::string_view capability;  // That it needs.
  std::string_view group;       // The tags of one exclude each other.
  std::string_view companion;   // A tag that it needs.
};

using Tags = std::vector<Tag>;

inline Tags operator+(Tags first, const Tags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Tags comparison_tags();  // For a definition whose last argument is its keys.

// Where a command stands.
struct Scope {
  Capabilities capabilities;
  std::vector<std::string> loops;  // Their names, the innermost last.
};

struct Definition {
  enum class Tests : std::uint8_t { none, one, list };

  std::string_view name;
  std::string_view capability;  // That it needs.
  Tags tags;
  std::vector<Parameter> parameters;
  // It has one of these two.
  Result<void> (*command)(Run&, const Node&) = nullptr;
  Result<bool> (*test)(Run&, const Node&) = nullptr;
  // For what else the compiler should refuse.
  Result<void> (*check)(const Node&, const Scope&) = nullptr;
  // The number of a parameter that can be left out. Its Value then has no texts.
  std::optional<std::size_t> optional;
  Tests tests = Tests::none;
  bool has_block = false;
  Comparison::Comparator comparator = Comparison::Comparator::ascii_casemap;  // Unless it names one.
};

}  // namespace restante::sieve
