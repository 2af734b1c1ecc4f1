// RFC 5232, and mark and unmark of its forerunner.

#include <fmt/format.h>

#include "core/sieve/language/language.h"

namespace restante::sieve {
namespace {

constexpr std::size_t max_flags = 64;
constexpr std::size_t max_flag_bytes = 255;

using Flags = std::vector<std::string>;

bool has_flag(std::span<const std::string> flags, std::string_view flag) {
  return std::ranges::any_of(flags, [&](const std::string& it) { return equals_ignoring_case(it, flag); });
}

bool is_flag(std::string_view word) {
  static const Flags system{"\\Answered", "\\Flagged", "\\Deleted", "\\Seen", "\\Draft"};
  if (word.starts_with('\\')) return has_flag(system, word);
  return word.size() <= max_flag_bytes && is_ascii(word) && std::ranges::none_of(word, is_control) &&
         word.find_first_of("(){%*\"\\]") == std::string_view::npos;
}

std::vector<std::string> words_in(std::span<const std::string> lists) {
  std::vector<std::string> words;
  for (std::string_view rest : lists) {
    while (!rest.empty()) {
      if (const std::string_view word = take_until(rest, ' '); !word.empty()) words.emplace_back(word);
    }
  }
  return words;
}

// Without a variable's name, those of the message.
Result<Flags> flags_of(Run& run, const Value& names) {
  TRY(run.work.spend(max_flags * Work::step));
  if (names.texts.empty()) return run.flags;
  Flags all;
  for (const Text& name : names.texts) {
    const std::string value(run.frame->variables.get(to_lower(name.literal)));
    TRY(run.work.spend(Work::step + max_flags * value.size()));
    std::ranges::move(flags_in({&value, 1}), std::back_inserter(all));
  }
  return all;
}

Result<void> change_flags(Run& run, std::string_view how, const Value& name, const Flags& lists) {
  for (const std::string& list : lists) TRY(run.work.spend(max_flags * list.size()));
  const Flags given = flags_in(lists);
  Flags flags = how == "setflag" ? Flags() : TRY(flags_of(run, name));
  if (how == "removeflag") {
    std::erase_if(flags, [&](const std::string& it) { return has_flag(given, it); });
  } else {
    flags.insert(flags.end(), given.begin(), given.end());
  }
  flags = flags_in(flags);
  if (!name.texts.empty())
    return run.frame->variables.set(to_lower(name.constant()), fmt::to_string(fmt::join(flags, " ")));
  run.flags = std::move(flags);
  return {};
}

Result<void> run_flag_command(Run& run, const Node& node) {
  return change_flags(run, node.definition->name, node.arguments.front(),
                      TRY(run.texts(node.arguments.back())));
}

Result<void> run_mark(Run& run, const Node& node) {
  return change_flags(run, node.definition->name == "mark" ? "addflag" : "removeflag", {}, {"\\Flagged"});
}

Result<bool> test_hasflag(Run& run, const Node& node) {
  const Flags flags = TRY(flags_of(run, node.arguments.front()));
  std::vector<std::string> keys = TRY(run.texts(node.arguments.back()));
  for (const std::string& key : keys) TRY(run.work.spend(max_flags * key.size()));
  if (node.comparison.type != Comparison::Type::regex) keys = words_in(keys);
  return run.match(node, std::move(keys), true, [&](Matcher& matcher) -> Result<void> {
    for (const std::string& flag : flags) TRY(matcher.offer(flag));
    return {};
  });
}

}  // namespace

std::vector<std::string> flags_in(std::span<const std::string> lists) {
  Flags flags;
  for (std::string& word : words_in(lists)) {
    if (flags.size() < max_flags && is_flag(word) && !has_flag(flags, word)) flags.push_back(std::move(word));
  }
  return flags;
}

Definitions flag_definitions() {
  Definitions all{
      {.name = "hasflag",
       .capability = "imap4flags",
       .tags = comparison_tags(),
       .parameters = {{Parameter::Shape::list, check_variable_name, true}, a_list},
       .test = test_hasflag,
       .check = check_variable_target,
       .optional = 0},
      {.name = "mark", .capability = "imapflags", .command = run_mark},
      {.name = "unmark", .capability = "imapflags", .command = run_mark},
  };
  for (const std::string_view name : {"setflag", "addflag", "removeflag"}) {
    all.push_back({.name = name,
                   .capability = "imap4flags",
                   .parameters = {a_constant(check_variable_name), a_list},
                   .command = run_flag_command,
                   .check = check_variable_target,
                   .optional = 0});
  }
  return all;
}

}  // namespace restante::sieve
