#include "core/sieve/arguments.h"

#include <fmt/format.h>

#include <array>

namespace restante::sieve {
namespace {

using Shape = Parameter::Shape;

// Each in the order of its enum.
constexpr std::array<std::string_view, 3> comparators{"i;ascii-casemap", "i;octet", "i;ascii-numeric"};
constexpr std::array<std::string_view, 6> match_types{"is", "contains", "matches", "regex", "value", "count"};
constexpr std::array<std::string_view, 6> relations{"eq", "ne", "gt", "ge", "lt", "le"};

template <class Enum>
Result<Enum> choose(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, to_lower(name));
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  return fail(Errc::invalid, fmt::format("{} is none of {}", shown(name), fmt::join(names, ", ")));
}

bool has_shape(const Argument& argument, Shape shape) {
  if (shape == Shape::number) return argument.kind == Argument::Kind::number;
  return argument.kind == Argument::Kind::string ||
         (argument.kind == Argument::Kind::list && shape == Shape::list);
}

std::unexpected<Error> needs(std::string_view who, Shape shape) {
  constexpr std::array names{"nothing", "a number", "a string", "a string or a list of strings"};
  return fail(Errc::invalid, fmt::format("{} needs {} here", who, names.at(std::to_underlying(shape))));
}

Result<Value> value_of(const Argument& argument, const Parameter& parameter, const Scope& scope,
                       std::string_view who) {
  if (!has_shape(argument, parameter.shape)) return needs(who, parameter.shape);
  Value value{.number = argument.number, .check = parameter.check};
  for (const std::string& written : argument.strings) {
    Text text{written};
    if (scope.capabilities.contains("encoded-character")) text.literal = TRY(decode_characters(written));
    if (scope.capabilities.contains("variables"))
      text = TRY(Text::with_references(text.literal, scope.capabilities.contains("include")));
    if (parameter.is_constant && !text.is_constant())
      return fail(Errc::invalid, fmt::format("{} cannot take a variable's value here", who));
    if (parameter.check != nullptr && text.is_constant()) TRY(parameter.check(text.literal));
    value.texts.push_back(std::move(text));
  }
  return value;
}

Result<const Tag*> find_tag(const Node& node, const std::string& name, const Scope& scope) {
  const Tags& tags = node.definition->tags;
  const auto tag = std::ranges::find(tags, name, &Tag::name);
  if (tag == tags.end())
    return fail(Errc::invalid, fmt::format("{} has no tag {}", node.definition->name, shown(':' + name)));
  TRY(check_required(scope, tag->capability, ':' + name));
  for (const Tag& other : tags) {
    if (!node.has(other.name)) continue;
    if (&other == &*tag) return fail(Errc::invalid, fmt::format(":{} is given twice", name));
    if (!other.group.empty() && other.group == tag->group)
      return fail(Errc::invalid, fmt::format(":{} cannot go with :{}", name, other.name));
  }
  return &*tag;
}

Result<void> bind_comparison(Node& node, const Scope& scope) {
  Comparison& comparison = node.comparison;
  comparison.comparator = node.definition->comparator;
  if (const Value* name = node.tag("comparator")) {
    comparison.comparator = TRY(choose<Comparison::Comparator>(comparators, name->constant()));
    if (comparison.comparator == Comparison::Comparator::ascii_numeric)
      TRY(check_required(scope, "comparator-i;ascii-numeric", "this comparator"));
  }
  for (const std::string_view name : match_types) {
    const Value* value = node.tag(name);
    if (value == nullptr) continue;
    comparison.type = TRY(choose<Comparison::Type>(match_types, name));
    if (!value->texts.empty()) {
      comparison.relation = TRY(choose<Comparison::Relation>(relations, value->constant()));
    } else if (name != "is" && comparison.comparator == Comparison::Comparator::ascii_numeric) {
      return fail(Errc::invalid, fmt::format(":{} cannot compare numbers", name));
    }
  }
  return {};
}

Result<void> bind_positional(std::span<const Argument> given, const Scope& scope, Node& node,
                             Position& where) {
  const Definition& definition = *node.definition;
  const bool leaves_out = given.size() < definition.parameters.size();
  for (const Parameter& parameter : definition.parameters) {
    if (leaves_out && definition.optional == node.arguments.size()) {
      node.arguments.emplace_back();
      continue;
    }
    where = given.empty() ? node.position : given.front().position;
    if (given.empty()) return fail(Errc::invalid, fmt::format("{} has too few arguments", definition.name));
    node.arguments.push_back(TRY(value_of(given.front(), parameter, scope, definition.name)));
    given = given.subspan(1);
  }
  if (given.empty()) return {};
  where = given.front().position;
  return fail(Errc::invalid, given.front().kind == Argument::Kind::tag
                                 ? "tags go before the other arguments"
                                 : fmt::format("{} has too many arguments", definition.name));
}

}  // namespace

Tags comparison_tags() {
  return {{"comparator", a_constant()},
          {"is", {}, "", "match"},
          {"contains", {}, "", "match"},
          {"matches", {}, "", "match"},
          {"regex", {}, "regex", "match"},
          {"value", a_constant(), "relational", "match"},
          {"count", a_constant(), "relational", "match"}};
}

Result<void> check_required(const Scope& scope, std::string_view capability, std::string_view what) {
  if (capability.empty() || scope.capabilities.contains(capability)) return {};
  return fail(Errc::invalid, fmt::format("{} needs require \"{}\"", what, capability));
}

Result<void> bind_arguments(const Statement& statement, const Scope& scope, Node& node, Position& where) {
  std::span<const Argument> rest = statement.arguments;
  for (; !rest.empty() && rest.front().kind == Argument::Kind::tag; rest = rest.subspan(1)) {
    where = rest.front().position;
    const std::string who = ':' + rest.front().tag;
    const Tag* tag = TRY(find_tag(node, rest.front().tag, scope));
    Value value;
    if (tag->parameter.shape != Shape::none) {
      rest = rest.subspan(1);
      if (rest.empty()) return needs(who, tag->parameter.shape);
      where = rest.front().position;
      value = TRY(value_of(rest.front(), tag->parameter, scope, who));
    }
    node.tags.emplace_back(tag->name, std::move(value));
  }
  TRY(bind_positional(rest, scope, node, where));

  where = node.position;
  for (const Tag& tag : node.definition->tags) {
    if (!tag.companion.empty() && node.has(tag.name) && !node.has(tag.companion))
      return fail(Errc::invalid, fmt::format(":{} needs :{}", tag.name, tag.companion));
  }
  const Tags& tags = node.definition->tags;
  return std::ranges::count(tags, "comparator", &Tag::name) > 0 ? bind_comparison(node, scope)
                                                                : Result<void>();
}

}  // namespace restante::sieve
