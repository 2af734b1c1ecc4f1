// The command and the test of RFC 5229.

#include <fmt/core.h>

#include "core/sieve/arguments.h"
#include "core/sieve/language/language.h"

namespace restante::sieve {
namespace {

// It leaves out what would not fit a variable whole.
std::string escaped(const Run& run, std::string_view text, const std::function<std::string(char)>& escape) {
  std::string out;
  while (!text.empty()) {
    std::string character;
    for (const char c : first_characters(text, 1)) character += escape(c);
    if (out.size() + character.size() > run.options.variable_bytes) break;
    out += character;
    text.remove_prefix(first_characters(text, 1).size());
  }
  return out;
}

std::string with_backslashes(const Run& run, std::string_view text, std::string_view specials) {
  return escaped(run, text,
                 [&](char c) { return specials.contains(c) ? std::string{'\\', c} : std::string{c}; });
}

std::string for_url(char c) {
  const bool is_plain = is_word_character(c) || c == '-' || c == '.' || c == '~';
  return is_plain ? std::string{c} : fmt::format("%{:02X}", static_cast<unsigned char>(c));
}

Result<void> run_set(Run& run, const Node& node) {
  return assign(run, node, TRY(run.text(node.arguments.back())));
}

Result<bool> test_string(Run& run, const Node& node) {
  const std::vector<std::string> values = TRY(run.texts(node.arguments.front()));
  return run.match(node, [&](Matcher& matcher) -> Result<void> {
    for (const std::string& value : values) {
      if (!value.empty() || !matcher.is_counting()) TRY(matcher.offer(value));
    }
    return {};
  });
}

}  // namespace

Result<void> check_variable_name(std::string_view name) {
  std::string_view own = name;
  take_prefix(own, global_prefix);
  return is_identifier(own) ? Result<void>() : fail(Errc::invalid, shown(name) + " is no name of a variable");
}

Result<void> check_variable_target(const Node& node, const Scope& scope) {
  for (const Text& name : node.arguments.front().texts) {
    TRY(check_required(scope, "variables", "a variable"));
    if (name.literal.contains('.')) TRY(check_required(scope, "include", "a global variable"));
  }
  return {};
}

Tags modifier_tags() {
  return {{"lower", {}, "", "case"},          {"upper", {}, "", "case"},
          {"lowerfirst", {}, "", "first"},    {"upperfirst", {}, "", "first"},
          {"quotewildcard", {}, "", "quote"}, {"quoteregex", {}, "regex", "quote"},
          {"encodeurl", {}, "enotify"},       {"length"}};
}

// In the order of their precedence.
Result<void> assign(Run& run, const Node& node, std::string value) {
  value.resize(first_bytes(value, run.options.variable_bytes).size());
  TRY(run.work.spend(20 * node.tags.size() * value.size()));
  if (node.has("lower")) value = to_lower(value);
  if (node.has("upper")) value = to_upper(value);
  if (node.has("lowerfirst") && !value.empty()) value.front() = to_lower(value.front());
  if (node.has("upperfirst") && !value.empty()) value.front() = to_upper(value.front());
  if (node.has("quotewildcard")) value = with_backslashes(run, value, "*?\\");
  if (node.has("quoteregex")) value = with_backslashes(run, value, "*?\\.+[](){}^$|");
  if (node.has("encodeurl")) value = escaped(run, value, for_url);
  if (node.has("length"))
    value = std::to_string(std::ranges::count_if(value, std::not_fn(continues_character)));
  return run.frame->variables.set(to_lower(node.arguments.front().constant()), value);
}

Definitions variable_definitions() {
  return {
      {.name = "set",
       .capability = "variables",
       .tags = modifier_tags(),
       .parameters = {a_constant(check_variable_name), a_string},
       .command = run_set,
       .check = check_variable_target},
      // RFC 5228 would ignore case. Dovecot does not, and its users' scripts rely on that.
      {.name = "string",
       .capability = "variables",
       .tags = comparison_tags(),
       .parameters = {a_list, a_list},
       .test = test_string,
       .comparator = Comparison::Comparator::octet},
  };
}

}  // namespace restante::sieve
